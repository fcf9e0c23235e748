"""What comes above the rows of data: titles, the header, and a row of units or a second header."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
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
    is_bare_value,
    is_value,
    word_places,
)

_MAX_TITLES = 30
_PLAIN = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")
_NO_UNIT = re.compile(r"[<>]|[-+]?(inf|infinity)$|[02-9]", re.IGNORECASE)  # 1/s is a unit
_UNIT = re.compile(r"[(\[].*[)\]]")

# The columns in which the lower rows mostly hold values, and how to tell one in each.
Valued = dict[int, Callable[[str], bool]]


class Heading(NamedTuple):
    titles: int  # rows above the header, or above the data if there is none
    names: list[str] | None
    start: int  # the first row of data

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
    options, valued = request.options, _valued_columns(rows)
    titles = _titles(rows, valued, request) if options.skip_rows is None else options.skip_rows
    no_header = Heading(titles=titles, names=None, start=titles)
    if titles >= len(rows):
        return no_header
    first, below = rows[titles], rows[titles + 1 :]
    has_header = options.header
    if has_header is None:
        has_header = _is_header(first, below, valued, request)
    if not has_header:
        return no_header
    names = [" ".join(name.split()) for name in first]
    start = titles + 1 + _subheadings(below, valued, request)
    return Heading(titles=titles, names=names, start=start)


def _subheadings(rows: Sequence[Row], valued: Valued, request: Request) -> int:
    """How many of the rows under the header are units or a second header: two at most."""
    most = min(2, len(rows[1:]))
    for at in range(most):
        row, below = rows[at], rows[at + 1 :]
        # Where bad rows are skipped, one that looks like units must still get its answer.
        is_units = not request.skip_errors and _is_units(row, below, valued)
        if not (is_units or _is_second_header(row, below, request)):
            return at
    return most


def _valued_columns(rows: Sequence[Row]) -> Valued:
    lower = rows[len(rows) // 2 :] if len(rows) > 1 else []
    width = _commonest([len(row) for row in lower])
    lower = [row for row in lower if len(row) == width][: 20_000 // max(width, 1) + 3]
    columns = (
        [cell for cell in column if cell not in BLANKS] for column in zip(*lower, strict=True)
    )
    valued: Valued = {}
    for at, cells in enumerate(columns):
        for test in is_bare_value, is_value:  # above bare numbers, 100m is a name
            if at not in valued and 2 * sum(map(test, cells)) > len(cells):
                valued[at] = test
    return valued


def _count_words_and_values(row: Row, valued: Valued) -> tuple[int, int]:
    """How many of a row's cells are words, and how many are values, where values are usual."""
    places = [at for at in valued if at < len(row) and row[at] not in BLANKS]
    values = sum(valued[at](row[at]) for at in places)
    return len(places) - values, values


def _titles(rows: Sequence[Row], valued: Valued, request: Request) -> int:
    """A title fills fewer cells than the header below it, or is a comment."""
    counts = [count_filled(row) for row in rows]
    usual = _commonest(counts[len(rows) // 2 :])
    for at, row in enumerate(rows[:_MAX_TITLES]):
        is_wide = counts[at] >= usual - 1 and (counts[at] > 1 or usual == 1 or not row[0])
        is_fullest = all(counts[n] < counts[at] or rows[n][0].startswith("#") for n in range(at))
        words, values = _count_words_and_values(row, valued)
        following = rows[at + 1] if at + 1 < len(rows) else row
        _, values_next = _count_words_and_values(following, valued)
        header_next = count_filled(following) > counts[at] and not values_next
        could_be_header = words >= values and not header_next and not row[0].startswith("# ")
        if is_wide and is_fullest and could_be_header:
            return at
    # With no header, only what cannot be a row of data is a title.
    lone = itertools.takewhile(
        lambda row: count_filled(row) == 1 and row[0] and not is_value(row[0]), rows
    )
    return len(list(lone)) if usual > 1 and (" " in rows[0][0] or not request.trained) else 0


def _commonest(counts: list[int]) -> int:
    return Counter(counts).most_common(1)[0][0] if counts else 0


def _is_header(row: Row, below: Sequence[Row], valued: Valued, request: Request) -> bool:
    words, values = _count_words_and_values(row, valued)
    if request.trained is not None:
        return words > values or _names_columns_of(request.trained, row)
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
    words = [row[at] for at in word_places(row)]
    if names <= set(map(fold, row)) or any(fold(word) in names for word in words):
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


def _is_units(row: Row, below: Sequence[Row], valued: Valued) -> bool:
    words, values = _count_words_and_values(row, valued)
    cells = [(at, cell) for at, cell in enumerate(row) if cell not in BLANKS]
    if values or any(_NO_UNIT.match(cell) or _recurs(cell, at, below) for at, cell in cells):
        return False
    # One word alone may be a slip in the first row, unless the row has nothing else or brackets it.
    lone = (len(valued) > 1 and len(cells) == 1) or any(map(_UNIT.fullmatch, row))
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
