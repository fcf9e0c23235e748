"""Stray quotes in a CSV. A parser takes all that follows one for a single cell, and so loses rows.

A cell of several lines is sound unless its quote never closes, closes in the middle of a cell, or
encloses lines that are plainly rows of the table.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine.errors import InvalidData
from engine.tables.cells import dates, numbers
from engine.tables.cells.table import RowError, Table
from engine.tables.columns.schema import Schema
from engine.tables.readers.delimited.parser import first_rows, parse
from engine.tables.readers.sheet import HEAD_ROWS

_REST_OF_LINE = re.compile(rb"[^\r\n]*")
_THROUGH_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n)?")
_SAMPLE = 2**18  # bytes


class _LongCell(NamedTuple):
    """A quoted cell of several lines."""

    opening: int
    closing: int
    record: bytes  # the row that it is in, with the cell itself cut down to one line
    lines: list[bytes]  # the rows that there would be without its two quotes


def find_strays(data: bytes, delimiter: str, trained: Schema | None) -> dict[int, int]:
    """From each stray quote's offset to its line, counted from 1."""
    unclosed, long_cells = _scan(data, delimiter)
    categories = {name for each in trained.features for name in each.categories} if trained else ()
    offsets = [*unclosed, *_around_rows(long_cells, data, delimiter, categories)]
    strays, line = {}, 1
    for before, at in pairwise([0, *sorted(offsets)]):
        line += len(data[before : at + 1].splitlines()) - 1
        strays[at] = line
    return strays


def refuse_strays(data: bytes, delimiter: str, trained: Schema | None) -> None:
    if strays := find_strays(data, delimiter, trained):
        raise InvalidData(_complaint(min(strays.values())))


def row_end(data: bytes, delimiters: str, start: int, size: int) -> int:
    """From a row's `start`, the end of the row that is `size` bytes on, whichever of these parts
    its cells."""
    harmless, closed_cell = _patterns(delimiters)
    at = start
    while True:
        end = _end_of(_THROUGH_LINE, data, min(max(at, start + size), len(data)))
        sound = harmless.match(data, at, end)
        if sound is None or sound.end() == end:
            return end
        at = max(_end_of(closed_cell, data, sound.end()), sound.end() + 1)


def without(data: bytes, offsets: Iterable[int]) -> bytes:
    return b"".join(data[start + 1 : end] for start, end in pairwise([-1, *offsets, len(data)]))


def with_errors(table: Table, lines: list[int]) -> Table:
    """With an error for each row that starts on one of these lines."""
    if not lines or table.lines is None:
        return table
    rows = np.flatnonzero(np.isin(table.lines, lines)).tolist()
    errors = {error.row: error for error in table.errors}
    errors |= {row: RowError(row, None, _complaint(table.lines[row])) for row in rows}
    return replace(table, errors=[errors[row] for row in sorted(errors)])


def _complaint(line: int) -> str:
    return (
        f"Line {line} has a stray quote, which would join several rows into one cell. Close it, or "
        "remove it."
    )


def _scan(data: bytes, delimiter: str) -> tuple[list[int], list[_LongCell]]:
    """The quotes that never close at a cell's end, and the cells that could be several rows."""
    harmless, closed_cell = _patterns(delimiter)
    unclosed, long_cells = [], []
    at, line_start = 0, 0
    while (opening := _end_of(harmless, data, at)) < len(data):
        line_start = max(line_start, _last_line_start(data, at, opening))
        if not (cell := closed_cell.match(data, opening)):
            unclosed.append(opening)
            at = opening + 1
            continue
        at = cell.end()
        before, after = data[line_start:opening], data[at : _end_of(_REST_OF_LINE, data, at)]
        record, unquoted = before + b"cell" + after, before + cell[0][1:-1] + after
        # Otherwise the row goes on, in another cell of several lines.
        if harmless.fullmatch(record) and harmless.fullmatch(unquoted):
            lines = [line for line in unquoted.splitlines() if line]
            long_cells.append(_LongCell(opening, closing=at - 1, record=record, lines=lines))
        line_start = _last_line_start(data, opening, at)
    return unclosed, long_cells


def _patterns(delimiters: str) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    separators = re.escape(delimiters.encode()) + rb"\r\n"
    # Plain text, a quote inside an unquoted cell, or a quoted cell that closes on its own line.
    harmless = re.compile(rb'(?:[^"]++|(?<=[^%b])"|"(?:[^"\r\n]++|"")*+")*+' % separators)
    closed_cell = re.compile(rb'"(?:[^"]++|"")*+"(?=[ \t]*(?:[%b]|\Z))' % separators)
    return harmless, closed_cell


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start


def _last_line_start(data: bytes, start: int, end: int) -> int:
    return max(data.rfind(b"\r", start, end), data.rfind(b"\n", start, end)) + 1


def _around_rows(
    cells: list[_LongCell], data: bytes, delimiter: str, categories: Collection[str]
) -> list[int]:
    """The quotes of the cells whose lines make better rows without them."""
    if not cells:
        return []
    sample = data[:_SAMPLE].decode(errors="ignore").encode()
    counts = Counter(row.width for row in first_rows(sample, delimiter, HEAD_ROWS))
    width = max(counts, key=lambda width: (counts[width], width), default=1)
    mark = delimiter.encode()
    cells = [cell for cell in cells if all(line.count(mark) >= width - 1 for line in cell.lines)]

    # Each call of the parser has a cost, so all the cells share two.
    records = parse(b"\n".join(cell.record for cell in cells), delimiter, width)
    lines = parse(b"\n".join(line for cell in cells for line in cell.lines), delimiter, width)
    line_fits = iter(lines.fits.tolist())
    line_cells = zip(*(column.to_pylist() for column in lines.columns), strict=True)
    offsets = []
    for cell, record_fits in zip(cells, records.fits.tolist(), strict=True):
        rows = [next(line_cells) for _ in cell.lines if next(line_fits)]
        if len(rows) == len(cell.lines) and (not record_fits or _values_align(rows, categories)):
            offsets += [cell.opening, cell.closing]
    return offsets


def _values_align(rows: list[tuple[str, ...]], categories: Collection[str]) -> bool:
    """Prose has the right number of commas by chance, and now and then one number in its place."""

    def is_value(cell: str) -> bool:
        return bool(cell) and (cell in categories or numbers.is_number(cell) or dates.is_date(cell))

    columns = list(zip(*rows, strict=True))
    aligned = sum(all(is_value(cell.strip()) for cell in column) for column in columns)
    return len(rows) > 1 and aligned * (len(rows) - 1) >= min(2, len(columns))
