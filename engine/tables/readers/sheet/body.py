"""The rows of data, without empty rows, repeated headers, and totals or notes at the end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Bools, Ints
from engine.errors import InvalidData
from engine.notices import Notice, Remedy
from engine.tables.cells.forms import as_text, cleaned, mask
from engine.tables.cells.table import Column, Format, RowError, Table
from engine.tables.columns.schema import Schema
from engine.tables.readers.request import Request
from engine.tables.readers.sheet.footer import count_footers
from engine.tables.readers.sheet.heading import Heading
from engine.tables.readers.sheet.rows import HEAD_ROWS, distinct, is_value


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
    footers = count_footers(columns, len(places), heading.shape, request)
    count = len(places) - footers
    if footers:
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
        names=names and distinct([names[at] for at in kept]),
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
    filled = (at for at in reversed(range(len(columns))) if not _is_empty(columns[at]))
    return range(next(filled, -1) + 1)


def ragged_error(row: int, found: int, expected: int, line: int | None = None) -> InvalidData:
    return InvalidData(
        f"The rows are ragged: the table has {expected} columns, but some have {found} values.",
        values={"first_row": int(row)} | ({} if line is None else {"first_line": int(line)}),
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
