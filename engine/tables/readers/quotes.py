"""Stray quotes in a CSV. A parser takes all that follows one for a single cell, and so loses rows.

A cell of several lines is sound unless its quote never closes, closes in the middle of a cell, or
encloses lines that are plainly rows of the table.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from engine.errors import InvalidData
from engine.tables.cells import dates, numbers
from engine.tables.cells.table import RowError, Table
from engine.tables.columns.schema import Schema
from engine.tables.readers.sheet import LOOK

_REST_OF_LINE = re.compile(rb"[^\r\n]*")
_SAMPLE = 2**18  # bytes


def find_strays(data: bytes, delimiter: str, trained: Schema | None) -> dict[int, int]:
    """From each stray quote's offset to its line, counted from 1."""
    strays, line = {}, 1
    for before, at in pairwise([0, *_offsets(data, delimiter, trained)]):
        line += len(data[before : at + 1].splitlines()) - 1
        strays[at] = line
    return strays


def refuse_strays(data: bytes, delimiter: str, trained: Schema | None, *, lines_above: int) -> None:
    if strays := find_strays(data, delimiter, trained):
        raise InvalidData(_complaint(min(strays.values()) + lines_above))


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


def _offsets(data: bytes, delimiter: str, trained: Schema | None) -> Iterator[int]:
    separators = re.escape(delimiter.encode()) + rb"\r\n"
    # Plain text, a quote inside an unquoted cell, or a quoted cell that closes on its own line.
    harmless = re.compile(rb'(?:[^"]++|(?<=[^%b])"|"(?:[^"\r\n]++|"")*+")*+' % separators)
    closed_cell = re.compile(rb'"(?:[^"]++|"")*+"(?=[ \t]*(?:[%b]|\Z))' % separators)
    width = _usual_width(data, delimiter)
    categories = {name for each in trained.features for name in each.categories} if trained else ()
    at, line_start = 0, 0
    while (opening := _end_of(harmless, data, at)) < len(data):
        line_start = max(line_start, *(data.rfind(end, at, opening) + 1 for end in (b"\r", b"\n")))
        if not (cell := closed_cell.match(data, opening)):
            yield opening
            at = opening + 1
            continue
        at = cell.end()
        span = data[line_start : _end_of(_REST_OF_LINE, data, at)]
        unquoted = without(span, [opening - line_start, at - 1 - line_start])
        if _are_rows(span, unquoted, delimiter, width, categories):
            yield from (opening, at - 1)
        line_start += max(span.rfind(b"\r"), span.rfind(b"\n")) + 1


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start


def _rows(data: bytes, delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(data.decode(errors="ignore"), newline="")
    return filter(None, csv.reader(lines, delimiter=delimiter, strict=strict))


def _usual_width(data: bytes, delimiter: str) -> int:
    counts = Counter(map(len, islice(_rows(data[:_SAMPLE], delimiter), LOOK)))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _are_rows(
    span: bytes, unquoted: bytes, delimiter: str, width: int, categories: Collection[str]
) -> bool:
    """Whether the lines of one record make better rows without its pair of quotes."""
    try:
        if any(len(row) != width for row in _rows(unquoted, delimiter)):
            return False
        (record,) = _rows(span, delimiter, strict=True)
    except (csv.Error, ValueError):  # the record goes on, in another cell of several lines
        return False
    if len(record) != width:
        return True

    def is_value(cell: str) -> bool:
        return bool(cell) and (cell in categories or numbers.is_number(cell) or dates.is_date(cell))

    # Prose has the right number of commas by chance, and now and then one number in its place.
    rows = list(_rows(unquoted, delimiter))
    aligned = sum(all(map(is_value, map(str.strip, cells))) for cells in zip(*rows, strict=True))
    return aligned * (len(rows) - 1) >= min(2, width)
