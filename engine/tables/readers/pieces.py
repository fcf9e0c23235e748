"""Reading a long file a piece at a time, in bounded memory, as if it were read whole.

A piece of text is read between the file's first rows and the rows that follow it. So the readers
see the heading that the whole file has, and take no row at a cut for a footer.
"""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from engine.errors import NearmarginError
from engine.tables.cells.conventions import read_two_ways
from engine.tables.cells.table import Table
from engine.tables.columns.schema import Rows, Schema
from engine.tables.options import FileOptions
from engine.tables.readers import arrow, whole
from engine.tables.readers.delimited.quotes import row_end
from engine.tables.readers.request import Request

_DELIMITERS = ",;|\t "
# Anchored, since a message may also quote a cell.
_ROW = re.compile(r"(?<=^Row )\d+|(?<=The first is row )\d+(?=\.)")
_LINE = re.compile(r"(?<=^Line )\d+")


class _Cut(NamedTuple):
    text: bytes
    following: bytes  # empty at the file's end


def read_in_pieces(
    source: bytes | Path, request: Request, size: int = 2**24
) -> Iterator[tuple[Table, dict[str, Any]]]:
    """What `read` gives, for each piece of about `size` bytes. There is at least one. A format
    that cannot be cut, such as a workbook or one JSON document, is a single piece."""
    with whole.opened(source, request.limits) as (file, compression):
        start = whole.first_bytes(file, _margin(size))
        if start.startswith(arrow.SIGNATURES) and not compression:
            yield from ((table, {}) for table in arrow.read_in_pieces(file, request, size))
        elif len(start) == _margin(size) and whole.has_rows_on_lines(start):
            yield from ((table, {}) for table in _text_pieces(file, request, size))
        else:
            yield whole.read_file(io.BytesIO(file.read()) if compression else file, request)


def typed_pieces(
    tables: Iterable[Table], schema: Schema, options: FileOptions, *, skip_errors: bool
) -> Iterator[Rows]:
    """Each piece's rows. Their messages count from the file's first row."""
    first, readings = 0, dict[tuple[str, str], str]()
    for table in tables:
        with renumbered(rows=first):
            rows = schema.read(table, options, skip_errors=skip_errors)
        for (column, option), reading in rows.readings.items():
            if readings.setdefault((column, option), reading) != reading:
                raise read_two_ways(column, option)
        unparsed = {error.row for error in table.errors}  # whose messages are already right
        errors = [
            each if each.row in unparsed else replace(each, detail=_moved(each.detail, first, 0))
            for each in rows.errors
        ]
        yield rows._replace(errors=errors)
        first += table.rows


@contextmanager
def renumbered(*, rows: int, lines: int = 0) -> Iterator[None]:
    """Around work on a piece, so that a refusal names its place in the whole file."""
    try:
        yield
    except NearmarginError as error:
        shifts = {"row": rows, "first_row": rows, "first_line": lines}
        values, place = (
            {key: value + shifts[key] if key in shifts else value for key, value in each}
            for each in (error.values.items(), error.place.items())
        )
        finding = _moved(error.finding, rows, lines)
        raise type(error)(finding, values=values, remedies=error.remedies, **place) from None


def _text_pieces(file: IO[bytes], request: Request, size: int) -> Iterator[Table]:
    delimiters = _DELIMITERS + (request.options.delimiter or "")
    head, head_lines, head_rows, lines_before, rows_before = b"", 0, 0, 0, 0
    for cut in _cuts(file, delimiters, size):
        rows, lines = rows_before - head_rows, lines_before - head_lines
        with renumbered(rows=rows, lines=lines):
            table, _ = whole.read_text(head + cut.text + cut.following, request)
        found = np.empty(0, np.int64) if table.lines is None else table.lines
        own_lines = len(cut.text.splitlines())
        start, stop = np.searchsorted(found, [head_lines, head_lines + own_lines], "right").tolist()
        piece = table.part(slice(start, stop)) if head or cut.following else table
        errors = [replace(each, detail=_moved(each.detail, rows, lines)) for each in piece.errors]
        yield replace(piece, errors=errors, lines=found[start:stop] + lines) if head else piece
        if not head:
            head = cut.text[: row_end(cut.text, delimiters, 0, _margin(size))]
            head_lines = len(head.splitlines())
            head_rows = int(np.searchsorted(found, head_lines, "right"))
        lines_before, rows_before = lines_before + own_lines, rows_before + piece.rows


def _cuts(file: IO[bytes], delimiters: str, size: int) -> Iterator[_Cut]:
    """The last piece is never so short that a footer could reach past its start."""
    data, margin = b"", _margin(size)
    wanted = size + 4 * margin
    while len(data := data + file.read(wanted - len(data))) == wanted:
        end = row_end(data, delimiters, 0, size)
        stop = row_end(data, delimiters, end, margin)
        if stop + margin > len(data):  # a row is very long, and may not have ended
            wanted *= 2
        else:
            yield _Cut(data[:end], data[end:stop])
            data = data[end:]
    yield _Cut(data, b"")


def _margin(size: int) -> int:
    return size // 32


def _moved(message: str, rows: int, lines: int) -> str:
    message = _ROW.sub(lambda number: str(int(number[0]) + rows), message, count=1)
    return _LINE.sub(lambda number: str(int(number[0]) + lines), message)
