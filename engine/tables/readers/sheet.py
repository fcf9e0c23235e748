"""Where the table is in a sheet of cells: below any title, and above any totals or notes."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Bools, Ints
from engine.errors import AmbiguousFile, InvalidData
from engine.notices import Notice, Remedy
from engine.tables.cells import dates, numbers, units
from engine.tables.cells.forms import NOT_VALUES, as_text, cleaned, mask
from engine.tables.cells.table import Column, Format, RowError, Table, fold
from engine.tables.columns.schema import Schema
from engine.tables.labels.classes import LABEL_NAMES
from engine.tables.readers.request import Request

LOOK = 100  # rows that are enough to find the header
_MOST_TITLES = 30
_TOTAL = re.compile(
    r"(grand |sub)?(total[es]?|summe|gesamt|totaal)\b.{0,20}|(sum|average|mean):?", re.IGNORECASE
)
_PLAIN = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")
_NO_UNIT = re.compile(r"[<>]|[-+]?(inf|infinity)$|[02-9]", re.IGNORECASE)  # 1/s is a unit
_UNIT = re.compile(r"[(\[].*[)\]]")
_NOT_VALUES = frozenset(["", *NOT_VALUES])

Row = Sequence[str]
# The columns in which the lower rows mostly hold values, and how to tell one in each.
Valued = dict[int, Callable[[str], bool]]


class Body(NamedTuple):
    """What a reader found below the heading."""

    columns: list[Column]
    lines: Ints  # each row's line in the file, from 1
    notes: int = 0  # rows that it has already dropped from the end
    ragged: Mapping[int, int] = {}  # the rows that it has left blank, and how many values each had


class Heading(NamedTuple):
    titles: int  # rows above the header, or above the data if there is none
    names: list[str] | None
    start: int  # the first row of data

    @property
    def warnings(self) -> list[Notice]:
        second = self.names is not None and self.start > self.titles + 1
        skipped = ["the title above the table"] * bool(self.titles) + [
            "a row of units or a second header"
        ] * second
        finding = f"Left out {' and '.join(skipped)}."
        remedies = [Remedy("If that is wrong", option) for option in ("skip_rows", "header")]
        return [Notice.of("skipped_rows", finding, remedies=remedies)] if skipped else []


def find_heading(rows: Sequence[Row], request: Request) -> Heading:
    """`rows` are the sheet's first that are not empty, with their cells trimmed."""
    options, valued = request.options, _valued_columns(rows)
    titles = _titles(rows, valued, request) if options.skip_rows is None else options.skip_rows
    if titles >= len(rows):
        return Heading(titles, None, titles)
    first, below = rows[titles], rows[titles + 1 :]
    if not (
        _is_header(first, below, valued, request) if options.header is None else options.header
    ):
        return Heading(titles, None, titles)
    extra = 0
    while extra < min(2, len(below) - 1) and (
        # Where bad rows are skipped, one that looks like units must still get its answer.
        (not request.skip_errors and _is_units(below[extra], below[extra + 1 :], valued))
        or _is_second_header(below[extra], below[extra + 1 :], request)
    ):
        extra += 1
    return Heading(titles, [" ".join(name.split()) for name in first], titles + 1 + extra)


def _is_bare_value(cell: str) -> bool:
    return numbers.is_number(cell) or dates.is_date(cell)


def _is_value(cell: str) -> bool:
    return units.is_measure(cell) or dates.is_date(cell)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _valued_columns(rows: Sequence[Row]) -> Valued:
    lower = rows[len(rows) // 2 :] if len(rows) > 1 else []
    width = Counter(map(len, lower)).most_common(1)[0][0] if lower else 0
    lower = [row for row in lower if len(row) == width][: 20_000 // max(width, 1) + 3]
    columns = (
        [cell for cell in column if cell not in _NOT_VALUES] for column in zip(*lower, strict=True)
    )
    valued: Valued = {}
    for at, cells in enumerate(columns):
        for is_value in _is_bare_value, _is_value:  # above bare numbers, 100m is a name
            if at not in valued and 2 * sum(map(is_value, cells)) > len(cells):
                valued[at] = is_value
    return valued


def _words(row: Row, valued: Valued) -> tuple[int, int]:
    """How many of a row's cells are words, and how many are values, where values are usual."""
    places = [at for at in valued if at < len(row) and row[at] not in _NOT_VALUES]
    values = sum(valued[at](row[at]) for at in places)
    return len(places) - values, values


def _titles(rows: Sequence[Row], valued: Valued, request: Request) -> int:
    """A title fills fewer cells than the header below it, or is a comment."""
    usual = Counter(map(_filled, rows[len(rows) // 2 :])).most_common(1)[0][0] if rows else 0
    for at, row in enumerate(rows[:_MOST_TITLES]):
        words, values = _words(row, valued)
        fuller = all(
            _filled(above) < _filled(row) or above[0].startswith("#") for above in rows[:at]
        )
        following = rows[at + 1] if at + 1 < len(rows) else row
        header_next = _filled(following) > _filled(row) and _words(following, valued)[1] == 0
        wide = _filled(row) >= usual - 1 and (_filled(row) > 1 or usual == 1 or not row[0])
        if wide and fuller and not (values > words or header_next or row[0].startswith("# ")):
            return at
    # With no header, only what cannot be a row of data is a title.
    lone = itertools.takewhile(
        lambda row: _filled(row) == 1 and row[0] and not _is_value(row[0]), rows
    )
    return len(list(lone)) if usual > 1 and (" " in rows[0][0] or not request.trained) else 0


def _is_header(row: Row, below: Sequence[Row], valued: Valued, request: Request) -> bool:
    words, values = _words(row, valued)
    if request.trained is not None:
        return words > values or _names_columns_of(request.trained, row)
    if words > values or not below:
        return not any(map(_is_value, row)) or words > values
    novel = [at for at, cell in enumerate(row) if not _recurs(cell, at, below)]
    if any(fold(row[at]) in (*LABEL_NAMES, "id") for at in novel if len(row[at]) > 1):
        return True
    if values:
        return _numbers_name_columns(row, below, novel)
    used = sum(any(any(each[at : at + 1]) for each in (row, *below)) for at in range(len(row)))
    if any(cell in _NOT_VALUES for cell in row[1:] if cell) or 2 * len(novel) <= used:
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
    words = [cell for cell in row if cell not in _NOT_VALUES and not _is_value(cell)]
    if names <= set(map(fold, row)) or any(fold(word) in names for word in words):
        return True
    numeric = sum(feature.type in ("number", "date") for feature in trained.features)
    return numeric > 0 and len(words) == len(row)


def _numbers_name_columns(row: Row, below: Sequence[Row], novel: list[int]) -> bool:
    """Whether a row of numbers is a header of positions, years or wavelengths."""
    plain = {at: float(cell) for at, cell in enumerate(row) if _PLAIN.fullmatch(cell)}
    words = [at for at, cell in enumerate(row) if cell not in _NOT_VALUES and not _is_value(cell)]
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
    words, values = _words(row, valued)
    cells = [(at, cell) for at, cell in enumerate(row) if cell not in _NOT_VALUES]
    if values or any(_NO_UNIT.match(cell) or _recurs(cell, at, below) for at, cell in cells):
        return False
    # One word alone may be a slip in the first row, unless the row has nothing else or brackets it.
    lone = (len(valued) > 1 and len(cells) == 1) or any(map(_UNIT.fullmatch, row))
    return words > 1 or (words == 1 and lone)


def _is_second_header(row: Row, below: Sequence[Row], request: Request) -> bool:
    """Words that none of their columns has again, though those columns hold a few values over and
    over. A survey's export has such a row."""
    cells = {at: cell for at, cell in enumerate(row) if cell not in _NOT_VALUES}
    if any(_is_value(cell) or _recurs(cell, at, below) for at, cell in cells.items()):
        return False
    columns = {at: [other[at] for other in below if at < len(other)] for at in cells}
    words = [cells[at] for at, column in columns.items() if 0 < 5 * len({*column}) <= len(column)]
    return len(words) > len({*words}) or (len(words) > 1 and not request.trained)


def tidy(body: Body, heading: Heading, format: Format, request: Request) -> Table:
    """Drop empty rows, empty columns that have no name, the header where it comes again, and what
    follows the data."""
    columns, notes = body.columns, body.notes
    names = heading.names and [*heading.names, *[""] * (len(columns) - len(heading.names))]
    filled, headers = _filled_rows(columns), _repeated_headers(columns, names)
    filled[list(body.ragged)] = True
    places = np.flatnonzero(filled & ~headers)
    if len(places) < len(filled):
        columns = [_take(column, places) for column in columns]
    count = rows = len(places)
    while count > 1 and rows - count < 10 and _is_footer(columns, count - 1, request):
        count -= 1
    columns = [column[:count] for column in columns]
    # Without a header, an empty column inside the table may be a feature that these rows lack.
    kept = [
        at for at, column in enumerate(columns) if (names and names[at]) or not _is_empty(column)
    ]
    if not names:
        trained = request.trained
        fits = trained is not None and len(columns) in (len(trained.features), trained.width - 1)
        kept = list(range(len(columns) if fits else max(kept, default=-1) + 1))
    warnings = heading.warnings
    if request.trained and not filled[: np.flatnonzero(filled).max(initial=0)].all():
        warnings.append(Notice("skipped_rows", "Rows whose cells are all empty have no answer."))
    if dropped := rows - count + notes:
        warnings.append(
            Notice("skipped_rows", f"Left out rows of totals or notes at the end: {dropped}.")
        )
    if headers.any():
        detail = f"Left out rows that repeat the header: {headers.sum():,}."
        warnings.append(Notice("skipped_rows", detail))
    ragged = zip(
        np.searchsorted(places, list(body.ragged)).tolist(), body.ragged.values(), strict=True
    )
    return Table(
        [columns[at] for at in kept],
        count,
        names and [names[at] for at in kept],
        format=format,
        warnings=warnings,
        errors=[
            RowError(row, None, str(ragged_error(row, found, len(columns))))
            for row, found in ragged
        ],
        lines=body.lines[places[:count]],
    )


def ragged_error(row: int, found: int, expected: int) -> InvalidData:
    return InvalidData(
        f"The rows are ragged: the table has {expected} columns, but some have {found} values.",
        values={"first_row": int(row)},
        remedies=[Remedy("Unless the file is cut off", "delimiter")],
    )


def _repeated_headers(columns: list[Column], names: list[str] | None) -> Bools:
    """Files that were joined end to end each bring their own."""
    named = names is not None and len(names) > 1 and not all(map(_is_value, names))
    same = np.full(len(columns[0]) if columns else 0, named)
    for column, name in zip(columns, names or (), strict=False):
        if not same.any():
            break
        same &= mask(pc.equal(cleaned(as_text(column), []).fill_null(""), name))
    return same


def _present(column: Column) -> np.ndarray:
    return cleaned(as_text(column), []).is_valid().to_numpy()


def _is_empty(column: Column) -> bool:
    return not _present(column[:LOOK]).any() and not _present(column).any()


def _filled_rows(columns: list[Column]) -> np.ndarray:
    filled = np.zeros(len(columns[0]) if columns else 0, bool)
    for column in reversed(columns):
        if filled.all():
            break
        filled |= _present(column)
    return filled


def _take(column: Column, rows: np.ndarray) -> Column:
    return (
        column.take(rows) if isinstance(column, pa.ChunkedArray) else [column[row] for row in rows]
    )


def is_note(row: Row) -> bool:
    """A lone cell that reads as a remark. Two words could still be a category."""
    remark = row[0].startswith(("#", "```")) or ": " in row[0] or len(row[0].split()) > 2
    return _filled(row) == 1 and remark and not _is_value(row[0])


def _is_footer(columns: list[Column], last: int, request: Request) -> bool:
    row = [(as_text(column[last : last + 1])[0].as_py() or "").strip() for column in columns]
    if len(row) > 2 and is_note(row):
        return True
    words = [at for at, cell in enumerate(row) if cell not in _NOT_VALUES and not _is_value(cell)]
    if not any(row):  # a ragged row, which was left blank
        return False
    if words:  # a category that happens to be called Total would turn up above it too
        above = cleaned(as_text(columns[words[0]][:last]), [])
        named = _TOTAL.fullmatch(row[words[0]]) and pc.index(above, row[words[0]]).as_py() < 0
        return (
            bool(named)
            and not any(row[: words[0]])
            and len({row[at] for at in words}) == 1
            and any(map(_is_value, row))
        )
    if request.trained and all(row):  # with no label to be missing, sums alone could be chance
        return False
    summed = [column for column, cell in zip(columns, row, strict=True) if cell]
    return (
        last > 3
        and len(summed) > 1
        and all(_ends_in_its_sum(column[: last + 1]) for column in summed)
    )


def _ends_in_its_sum(column: Column) -> bool:
    text = pc.replace_substring(cleaned(as_text(column), NOT_VALUES), ",", ".")
    values = numbers.cast_plain(text)
    if values is None or np.count_nonzero(np.nan_to_num(values)) < 4:
        return False
    with np.errstate(all="ignore"):
        return bool(np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-6, atol=0))
