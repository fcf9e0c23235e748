"""What comes above the rows of data: titles, the header, and a row of units or a second header."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.errors import AmbiguousFile
from engine.notices import Notice, Remedy
from engine.tables.cells.table import fold
from engine.tables.columns.roles import LABEL_NAMES
from engine.tables.columns.schema import Schema
from engine.tables.readers.request import Request
from engine.tables.readers.sheet.rows import (
    BLANKS,
    Row,
    count_filled,
    distinct,
    is_rule,
    is_value,
    word_places,
)
from engine.tables.readers.sheet.shape import Shape

_MAX_TITLES = 30
_PLAIN = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")
_NO_UNIT = re.compile(r"[<>]|[-+]?(inf|infinity)$|[02-9]", re.IGNORECASE)  # 1/s is a unit
_UNIT = re.compile(r"[(\[].*[)\]]")


class Heading(NamedTuple):
    titles: int  # rows above the header, or above the data if there is none
    names: list[str] | None
    start: int  # the first row of data
    shape: Shape

    @property
    def warnings(self) -> list[Notice]:
        skipped = []
        if self.titles:
            skipped.append("the title above the table")
        if self.names is not None and self.start > self.titles + 1:
            skipped.append("a row of units or a second header")
        finding = f"Left out {' and '.join(skipped)}."
        remedies = [Remedy("If that is wrong", option) for option in ("skip_rows", "header")]
        return [Notice.of("skipped_rows", finding, remedies=remedies)] if skipped else []


def find_heading(rows: Sequence[Row], request: Request) -> Heading:
    """`rows` are the sheet's first that are not empty, with their cells trimmed."""
    options = request.options
    titles = known_header(rows, request.trained) if options.skip_rows is None else options.skip_rows
    shape = Shape.of(rows[titles:])
    if titles is None:
        preamble = _preamble(rows, shape)
        titles = preamble + _titles(rows[preamble:], shape, request)
    no_header = Heading(titles=titles, names=None, start=titles, shape=shape)
    if titles >= len(rows):
        return no_header
    first, below = rows[titles], rows[titles + 1 :]
    has_header = options.header
    if has_header is None:
        has_header = _is_header(first, below, shape, request)
    if not has_header:
        return no_header
    names = [" ".join(name.split()) for name in first]
    start = titles + 1 + _subheadings(below, shape, request)
    return Heading(titles=titles, names=names, start=start, shape=shape)


def _subheadings(rows: Sequence[Row], shape: Shape, request: Request) -> int:
    """How many of the rows under the header are units or a second header: two at most."""
    most = min(2, len(rows[1:]))
    for at in range(most):
        row, below = rows[at], rows[at + 1 :]
        # Where bad rows are skipped, one that looks like units must still get its answer.
        is_units = not request.skip_errors and _is_units(row, below, shape)
        if not (is_units or is_rule(row) or _is_second_header(row, below, request)):
            return at
    return most


def known_header(rows: Sequence[Row], trained: Schema | None) -> int | None:
    """The first row that names all of a model's features. One name alone could be chance."""
    if trained is None or len(trained.names) < 2:
        return None
    names = {*map(fold, trained.names)}
    return next((at for at, row in enumerate(rows) if names <= {*map(fold, distinct(row))}), None)


def _preamble(rows: Sequence[Row], shape: Shape) -> int:
    """A preamble may be as wide as the table, and have a header of its own. So the table's header
    is sought upwards from the data, as the fullest of the nearest rows of words."""
    sound = (shape.is_data(row) and not shape.count_words_and_values(row)[0] for row in rows)
    first = next((at for at, is_sound in enumerate(sound) if is_sound), 0)
    if not shape.valued:  # a header looks like data
        is_narrow = all(row[0] and count_filled(row) < min(shape.filled, 3) for row in rows[:first])
        return first if is_narrow and first > 1 else 0

    def is_words(at: int) -> bool:
        row = rows[at]
        words, values = shape.count_words_and_values(row)
        fits = count_filled(row) >= max(shape.filled - 1, 2) and not any(row[shape.width :])
        return fits and words > 0 and not values

    upwards = itertools.dropwhile(lambda at: not is_words(at), reversed(range(first)))
    nearest = sorted(itertools.takewhile(is_words, upwards))
    named = [at for at in nearest if not is_rule(rows[at]) and _is_novel(rows[at], rows[first:])]
    header = max(named, key=lambda at: _fullness(rows[at], shape), default=0)
    # Among the rows of an earlier header, one word for all the values is `unknown`, and no name.
    adjoining = itertools.takewhile(lambda at: any(rows[at][1:]), reversed(range(header)))
    rivals = [_fullness(rows[at], shape) for at in adjoining if is_words(at)]
    if rivals and max(rivals) >= _fullness(rows[header], shape):
        words = {cell for at, cell in enumerate(rows[header]) if at in shape.valued}
        return header if len(words) > 1 else 0
    return header


def _fullness(row: Row, shape: Shape) -> tuple[int, bool]:
    return count_filled(row), len(row) == shape.width


def _is_novel(row: Row, below: Sequence[Row]) -> bool:
    others = [other for other in below if other != row]  # the header may come again
    return not any(_recurs(cell, at, others) for at, cell in enumerate(row) if cell)


def _titles(rows: Sequence[Row], shape: Shape, request: Request) -> int:
    """A title fills fewer cells than the header below it, or is a comment."""
    counts, usual = [count_filled(row) for row in rows], shape.filled
    for at, row in enumerate(rows[:_MAX_TITLES]):
        is_wide = counts[at] >= usual - 1 and (counts[at] > 1 or usual == 1 or not row[0])
        is_fullest = all(counts[n] < counts[at] or rows[n][0].startswith("#") for n in range(at))
        words, values = shape.count_words_and_values(row)
        following = rows[at + 1] if at + 1 < len(rows) else row
        _, values_next = shape.count_words_and_values(following)
        header_next = count_filled(following) > counts[at] and not values_next
        could_be_header = words >= values and not header_next and not row[0].startswith("# ")
        if is_wide and is_fullest and could_be_header:
            return at
    # With no header, only what cannot be a row of data is a title.
    lone = itertools.takewhile(
        lambda row: count_filled(row) == 1 and row[0] and not is_value(row[0]), rows
    )
    return len(list(lone)) if usual > 1 and (" " in rows[0][0] or not request.trained) else 0


def _is_header(row: Row, below: Sequence[Row], shape: Shape, request: Request) -> bool:
    if request.trained is not None and _names_columns_of(request.trained, row):
        return True
    words, values = shape.count_words_and_values(row)
    if request.trained is not None:
        return words > values
    if words > values or not below:
        return not any(map(is_value, row)) or words > values
    novel = [at for at, cell in enumerate(row) if not _recurs(cell, at, below)]
    if any(fold(row[at]) in (*LABEL_NAMES, "id") for at in novel if len(row[at]) > 1):
        return True
    if values:
        return _numbers_name_columns(row, below, novel)
    used = sum(any(any(each[at : at + 1]) for each in (row, *below)) for at in range(len(row)))
    if any(cell in BLANKS for cell in row[1:] if cell) or 2 * len(novel) <= used:
        return False
    if len(novel) < used:
        remedies = [
            Remedy("If it is names", "header", value=True),
            Remedy("If it is data", "header", value=False),
        ]
        raise AmbiguousFile("The first row could be names or data.", remedies=remedies)
    return True


def _recurs(cell: str, at: int, below: Sequence[Row]) -> bool:
    return any(cell in other[at : at + 1] for other in below)


def _names_columns_of(trained: Schema, row: Row) -> bool:
    """By the names from training, or by having more words than a row of data could."""
    names = set(map(fold, trained.names))
    if names <= set(map(fold, distinct(row))):
        return True
    words = [row[at] for at in word_places(row)]
    if any(fold(word) in names for word in words):
        return True
    numeric = sum(feature.type in ("number", "date") for feature in trained.features)
    return numeric > 0 and len(words) == len(row)


def _numbers_name_columns(row: Row, below: Sequence[Row], novel: list[int]) -> bool:
    """Whether a row of numbers is a header of positions, years or wavelengths."""
    plain = {at: float(cell) for at, cell in enumerate(row) if _PLAIN.fullmatch(cell)}
    words = word_places(row)
    if not set(words) <= set(novel) or len(plain) < 2:
        return False
    if list(plain.values()) == list(range(len(plain))):
        return len(plain) > 2 and len(novel) > 1
    steps = np.diff(list(plain.values()))
    if not words or not (np.all(steps > 0) or np.all(steps < 0)):
        return False

    def far_out(at: int, value: float) -> bool:
        cells = (cell.replace(",", ".") for other in below for cell in other[at : at + 1])
        seen = [float(cell) for cell in cells if _PLAIN.fullmatch(cell.removeprefix("-"))]
        return len(seen) > 1 and value > max(seen) + 3 * (max(seen) - min(seen) + 1)

    return len(plain) > 7 or all(itertools.starmap(far_out, plain.items()))


def _is_units(row: Row, below: Sequence[Row], shape: Shape) -> bool:
    words, values = shape.count_words_and_values(row)
    cells = [(at, cell) for at, cell in enumerate(row) if cell not in BLANKS]
    if values or any(_NO_UNIT.match(cell) or _recurs(cell, at, below) for at, cell in cells):
        return False
    # One word alone may be a slip in the first row, unless the row has nothing else or brackets it.
    lone = (len(shape.valued) > 1 and len(cells) == 1) or any(map(_UNIT.fullmatch, row))
    return words > 1 or (words == 1 and lone)


def _is_second_header(row: Row, below: Sequence[Row], request: Request) -> bool:
    """Words that none of their columns has again, though those columns hold a few values over and
    over. A survey's export has such a row."""
    cells = {at: cell for at, cell in enumerate(row) if cell not in BLANKS}
    if any(is_value(cell) or _recurs(cell, at, below) for at, cell in cells.items()):
        return False
    columns = {at: [other[at] for other in below if at < len(other)] for at in cells}
    words = [cells[at] for at, column in columns.items() if 0 < 5 * len({*column}) <= len(column)]
    return len(words) > len({*words}) or (len(words) > 1 and not request.trained)
