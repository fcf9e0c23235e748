"""The rows of data, without empty rows, repeated headers, and totals or notes at the end."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Bools, Ints
from engine.errors import InvalidData
from engine.notices import Notice, Remedy
from engine.tables.cells import numbers
from engine.tables.cells.forms import NOT_VALUES, as_text, cleaned, mask
from engine.tables.cells.table import Column, Format, RowError, Table
from engine.tables.columns.schema import Schema
from engine.tables.readers.request import Request
from engine.tables.readers.sheet.heading import Heading
from engine.tables.readers.sheet.rows import (
    HEAD_ROWS,
    Row,
    count_filled,
    is_value,
    word_places,
)

_TOTAL = re.compile(
    r"(grand |sub)?(total[es]?|summe|gesamt|totaal)\b.{0,20}|(sum|average|mean):?", re.IGNORECASE
)
_MAX_FOOTERS = 10


class Body(NamedTuple):
    """What a reader found below the heading."""

    columns: list[Column]
    lines: Ints  # each row's line in the file, from 1
    notes: int = 0  # rows that it has already dropped from the end
    ragged: Mapping[int, int] = {}  # the rows that it has left blank, and how many values each had


def to_table(body: Body, heading: Heading, format: Format, request: Request) -> Table:
    columns = body.columns
    names = heading.names and [*heading.names, *[""] * (len(columns) - len(heading.names))]
    filled, headers = _filled_rows(columns), _repeated_headers(columns, names)
    filled[list(body.ragged)] = True
    places = np.flatnonzero(filled & ~headers)
    if len(places) < len(filled):
        columns = [_take(column, places) for column in columns]
    footers = _count_footers(columns, len(places), request)
    count = len(places) - footers
    columns = [column[:count] for column in columns]

    skipped = []
    if request.trained and not filled[: np.flatnonzero(filled).max(initial=0)].all():
        skipped.append("Rows whose cells are all empty have no answer.")
    if footers or body.notes:
        skipped.append(f"Left out rows of totals or notes at the end: {footers + body.notes}.")
    if headers.any():
        skipped.append(f"Left out rows that repeat the header: {headers.sum():,}.")
    ragged_rows = np.searchsorted(places, list(body.ragged)).tolist()
    errors = [
        RowError(row=row, column=None, detail=str(ragged_error(row, width, len(columns))))
        for row, width in zip(ragged_rows, body.ragged.values(), strict=True)
    ]
    kept = _columns_in_use(columns, names, request.trained)
    return Table(
        columns=[columns[at] for at in kept],
        rows=count,
        names=names and [names[at] for at in kept],
        format=replace(format, header=names is not None, skip_rows=heading.titles),
        warnings=[*heading.warnings, *(Notice("skipped_rows", detail) for detail in skipped)],
        errors=errors,
        lines=body.lines[places[:count]],
    )


def _columns_in_use(
    columns: list[Column], names: list[str] | None, trained: Schema | None
) -> Sequence[int]:
    """All but the empty ones that have no name."""
    if names:
        return [at for at, column in enumerate(columns) if names[at] or not _is_empty(column)]
    # Without a header, an empty column may be a feature that these rows leave blank.
    if trained and len(columns) in (len(trained.features), trained.width - 1):
        return range(len(columns))
    filled = [at for at, column in enumerate(columns) if not _is_empty(column)]
    return range(max(filled, default=-1) + 1)


def _count_footers(columns: list[Column], rows: int, request: Request) -> int:
    most = min(_MAX_FOOTERS, max(rows - 1, 0))
    return next((n for n in range(most) if not _is_footer(columns, rows - 1 - n, request)), most)


def ragged_error(row: int, found: int, expected: int) -> InvalidData:
    return InvalidData(
        f"The rows are ragged: the table has {expected} columns, but some have {found} values.",
        values={"first_row": int(row)},
        remedies=[Remedy("Unless the file is cut off", "delimiter")],
    )


def _repeated_headers(columns: list[Column], names: list[str] | None) -> Bools:
    """Files that were joined end to end each bring their own."""
    named = names is not None and len(names) > 1 and not all(map(is_value, names))
    same = np.full(len(columns[0]) if columns else 0, named)
    for column, name in zip(columns, names or (), strict=False):
        if not same.any():
            break
        same &= mask(pc.equal(cleaned(as_text(column), []).fill_null(""), name))
    return same


def _present(column: Column) -> np.ndarray:
    return cleaned(as_text(column), []).is_valid().to_numpy()


def _is_empty(column: Column) -> bool:
    return not _present(column[:HEAD_ROWS]).any() and not _present(column).any()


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
    return count_filled(row) == 1 and remark and not is_value(row[0])


def _is_footer(columns: list[Column], last: int, request: Request) -> bool:
    row = [(as_text(column[last : last + 1])[0].as_py() or "").strip() for column in columns]
    if len(row) > 2 and is_note(row):
        return True
    words = word_places(row)
    if not any(row):  # a ragged row, which was left blank
        return False
    if words:  # a category that happens to be called Total would turn up above it too
        above = cleaned(as_text(columns[words[0]][:last]), [])
        named = _TOTAL.fullmatch(row[words[0]]) and pc.index(above, row[words[0]]).as_py() < 0
        return (
            bool(named)
            and not any(row[: words[0]])
            and len({row[at] for at in words}) == 1
            and any(map(is_value, row))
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
