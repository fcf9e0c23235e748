"""The one CSV parser: pyarrow's, with each row's line and with the rows of another width."""

import codecs
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engine._compute.arrays import Bools, Ints
from engine.errors import Unreadable
from engine.tables.readers.sheet import ragged_error

_BLOCK = 2**22  # bytes; a row must fit in one
_FIRST_SAMPLE = 2**12  # bytes
_LONE_CR = re.compile(rb"\r(?!\n)")


class Row(NamedTuple):
    place: int  # among all the rows that were parsed
    width: int
    text: bytes
    end: int  # the offset at which the next row starts


@dataclass(frozen=True)
class Parsed:
    """An empty line is no row."""

    data: bytes
    delimiter: str
    columns: list[pa.ChunkedArray]  # as text, of the rows that have the expected width
    widths: Ints  # of every row
    lines: Ints  # on which every row starts, from 1

    @property
    def fits(self) -> Bools:
        return self.widths == len(self.columns)

    def filled_rows(self, places: Ints) -> list[Row]:
        """The rows at these places, but for those whose cells are all blank."""
        if not len(places):
            return []
        line_starts = np.cumsum([0, *map(len, self.data.splitlines(keepends=True))])
        starts = [*line_starts[self.lines - 1].tolist(), len(self.data)]
        rows = []
        for place in places.tolist():
            end = starts[place + 1]
            text = self.data[starts[place] : end]
            if _is_filled(text.decode(), self.delimiter):
                rows.append(Row(place=place, width=int(self.widths[place]), text=text, end=end))
        return rows


def parse(
    data: bytes, delimiter: str, width: int, *, start: int = 0, max_ragged: int = sys.maxsize
) -> Parsed:
    """The rows from the offset `start` on. Too many of another `width` refuse the file at once."""
    body = pa.py_buffer(data)[start:]
    if data.startswith(codecs.BOM_UTF8, start):  # pyarrow would drop it, and a row of it alone
        body = pa.py_buffer(b"\n" + data[start:])
    threads = body.size > _BLOCK
    cells, others = _read(body, delimiter, width, max_ragged, threads=threads)
    if others and threads:  # pyarrow numbers the rows only when it reads them in order
        cells, others = _read(body, delimiter, width, max_ragged, threads=False)
    if cells is None:
        first = next(row for row in others if _is_filled(row.text, delimiter))
        raise ragged_error(first.number - 1, first.actual_columns, width)
    widths = np.full(cells.num_rows + len(others), width)
    widths[[row.number - 1 for row in others]] = [row.actual_columns for row in others]
    lines = _lines(data, start, cells, others, fits=widths == width)
    return Parsed(data=data, delimiter=delimiter, columns=cells.columns, widths=widths, lines=lines)


def first_rows(data: bytes, delimiter: str, count: int) -> list[Row]:
    """The first rows that are not blank, whatever their widths. Fewer, if they are very long."""
    size = _FIRST_SAMPLE
    while True:
        sample = data[:size].decode(errors="ignore").encode()
        parsed = parse(sample, delimiter, width=1)
        rows = parsed.filled_rows(np.arange(len(parsed.widths)))
        if size >= len(data):
            return rows[:count]
        whole = rows[:-1]  # the sample may cut the last one short
        if len(whole) >= count or (size >= _BLOCK and len(whole) > 5):
            return whole[:count]
        size *= 4


def cells_of(rows: Sequence[Row], delimiter: str) -> list[list[str]]:
    """Each row's cells, trimmed. pyarrow reads one width at a time."""
    by_width = defaultdict(list)
    for row in rows:
        by_width[row.width].append(row.text)
    found = {}
    for width, texts in by_width.items():
        columns = parse(b"".join(texts), delimiter, width).columns
        found[width] = zip(*(column.to_pylist() for column in columns), strict=True)
    return [[cell.strip() for cell in next(found[row.width])] for row in rows]


def _read(
    body: pa.Buffer, delimiter: str, width: int, max_ragged: int, *, threads: bool
) -> tuple[pa.Table | None, list[pyarrow.csv.InvalidRow]]:
    """The rows of this width, or None if too many are ragged; and the other rows."""
    names = [str(position) for position in range(width)]
    schema = pa.schema(dict.fromkeys(names, pa.string()))
    others, ragged = [], 0

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        nonlocal ragged
        others.append(row)
        ragged += _is_filled(row.text, delimiter)
        return "skip" if ragged <= max_ragged else "error"

    if not body.size:
        return schema.empty_table(), []
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=_BLOCK),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=schema),
        )
    except pa.ArrowInvalid as error:
        if ragged > max_ragged:
            return None, others
        raise Unreadable(f"The file cannot be read as a table: {error}") from None
    return cells, others


def _lines(
    data: bytes, start: int, cells: pa.Table, others: list[pyarrow.csv.InvalidRow], fits: Bools
) -> Ints:
    """pyarrow does not say where a row starts. Each takes one line that is not empty, and another
    for each run of line breaks in its cells."""
    above, end = len(data[:start].splitlines()), len(data)
    while end > start and data[end - 1] in b"\r\n":
        end -= 1
    if data.count(b"\n", start, end) + 1 == len(fits) and not _LONE_CR.search(data, start):
        return above + 1 + np.arange(len(fits))
    lines = above + 1 + np.flatnonzero([bool(line) for line in data[start:].splitlines()])
    if len(lines) == len(fits):
        return lines
    taken = np.ones(len(fits), np.int64)
    taken[fits] += sum(map(_line_breaks, cells.columns))
    taken[~fits] += _line_breaks(pa.chunked_array([[row.text for row in others]], pa.string()))
    return lines[np.cumsum(taken) - taken]


def _line_breaks(cells: pa.ChunkedArray) -> Ints:
    return pc.count_substring_regex(cells, "[\r\n]+").to_numpy()


def _is_filled(row: str, delimiter: str) -> bool:
    return bool(row.replace(delimiter, "").replace('"', "").strip())
