"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from engine._compute.arrays import Ints
from engine.errors import InvalidData, Unreadable
from engine.tables.cells.numbers import is_number
from engine.tables.cells.table import Column, Format, Table, fold
from engine.tables.readers import quotes
from engine.tables.readers.request import Request
from engine.tables.readers.sheet import LOOK, Body, Heading, find_heading, is_note, raggedness, tidy

# Where several fit, a comma may be a decimal mark, and a space part of a name.
_DELIMITERS = "\t;|, "
_NO_DELIMITER = "\x1f"
_DECLARED = re.compile(rb'"?sep=([\t -~])"?[,;]*\r?\n', re.IGNORECASE)
_MOST_NOTES = 1000
_BLOCK = 2**22  # bytes; a row must fit in one

csv.field_size_limit(_BLOCK)


def read(data: bytes, request: Request) -> Table:
    declared = _DECLARED.match(data)
    data = data[declared.end() :] if declared else data
    delimiter = (
        request.options.delimiter or (declared and declared[1].decode()) or _detect(data, request)
    )
    if delimiter == " ":
        data = _single_spaced(data)
    elif re.search(re.escape(delimiter.encode()) + b' +"', data[:65_536]):
        # A quote that follows a space would be read as part of the cell.
        data = re.sub(b'("[^"]*")|(?<=%b) +(?=")' % re.escape(delimiter.encode()), rb"\1", data)

    # Where rows may be skipped, a stray quote costs its own row and no other.
    strays = quotes.find_strays(data, delimiter, request.trained) if request.skip_errors else {}
    data = quotes.without(data, strays)

    head, ends = _head(data, delimiter, LOOK + (request.options.skip_rows or 0))
    heading = find_heading(head, request)
    below = head[heading.start :]
    start = ends[min(heading.start, len(head))]
    body = pa.py_buffer(data)[start:]
    try:
        heading, width = _aligned(heading, below, quoted=body[:1].to_pybytes() == b'"')
    except InvalidData:
        if not request.skip_errors:
            raise
        width = len(heading.names or ())  # the header counts, however many rows are ragged
    try:
        columns, notes = _parse(body, delimiter, width) if below else ([[]] * width, 0)
        found = Body(columns, _lines(data, start, delimiter, columns), notes)
    except InvalidData:
        if not request.skip_errors:
            raise
        found = _parse_unevenly(data[start:], delimiter, width)
    above = len(data[:start].splitlines()) + bool(declared)
    format = Format(
        "csv", delimiter=delimiter, header=heading.names is not None, skip_rows=heading.titles
    )
    table = tidy(found._replace(lines=found.lines + above), heading, format, request)
    if not request.skip_errors and data.count(b"\n", start, -1) >= len(found.lines):
        # Only a file with more lines than rows can have lost some inside a cell.
        quotes.refuse_strays(data, delimiter, request.trained, lines_above=bool(declared))
    return quotes.with_errors(table, [line + bool(declared) for line in strays.values()])


def _head(data: bytes, delimiter: str, count: int) -> tuple[list[list[str]], list[int]]:
    """The first rows that are not empty, and the offsets of the start and of each one's end."""
    consumed = 0

    def lines() -> Iterator[str]:
        nonlocal consumed
        for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""):
            consumed += len(line.encode())
            yield line

    rows, ends = [], [0]
    try:
        for row in csv.reader(lines(), delimiter=delimiter):
            if any(cells := [cell.strip() for cell in row]):
                rows.append(cells)
                ends.append(consumed)
            if len(rows) >= count or (consumed > _BLOCK and len(rows) > 5):
                break
    except csv.Error as error:
        raise Unreadable(f"The file cannot be read as a table: {error}.") from None
    return rows, ends


def _detect(data: bytes, request: Request) -> str:
    """The delimiter that parts the most rows alike. CleverCSV decides between equals."""
    sample, agreeing = data[: 2**18].decode(errors="ignore"), {}
    first = fold(sample.lstrip().partition("\n")[0].strip().strip('"'))
    if request.trained is not None and [first] == [*map(fold, request.trained.names)]:
        return _NO_DELIMITER  # a single column, whose cells may hold commas or spaces
    for delimiter in (each for each in _DELIMITERS if each in sample):
        text = _single_spaced(sample.encode()) if delimiter == " " else sample.encode()
        text = re.sub(rb"\A(# .*\n)+", b"", text)  # comments have spaces, whatever the rows have
        widths = [len(row) for row in _head(text, delimiter, LOOK)[0]] or [1]
        if (usual := _usual(widths)) > 1:  # a header may be a cell short, or a cell over
            agreeing[delimiter] = sum(width > 1 and abs(width - usual) <= 1 for width in widths)
    best = [each for each, count in agreeing.items() if count == max(agreeing.values())]
    if len(best) > 1 and " " in best:
        best.remove(" ")
    if len(best) < 2 or best[0] == "\t" or _has_decimal_commas(sample, best[0]):
        return best[0] if best else ","
    from clevercsv import Detector  # slow to import, and seldom needed

    dialect = Detector().detect(sample[:8192].rpartition("\n")[0] or sample[:8192], best)
    return dialect.delimiter if dialect and dialect.delimiter else best[0]


def _has_decimal_commas(sample: str, delimiter: str) -> bool:
    cell = rf"(?m)(^|[{delimiter}])-?[0-9.]+,[0-9]+([{delimiter}\r]|$)"
    return re.search(cell, sample) is not None


def _single_spaced(data: bytes) -> bytes:
    """Outside quotes, each run of spaces becomes one, and none is left at a line's ends."""
    data = re.sub(rb'("[^"]*")|(?m:^)[ \t]+|[ \t]+(?=[ \t\r\n]|\Z)', rb"\1", data)
    return data.replace(b"\t", b" ")


def _usual(widths: list[int]) -> int:
    """The commonest width below the first rows, which may be titles."""
    return Counter(widths[len(widths) // 3 :]).most_common(1)[0][0]


def _aligned(heading: Heading, below: list[list[str]], *, quoted: bool) -> tuple[Heading, int]:
    """The header matched to the rows below it, and their width."""
    names = heading.names
    if not below:
        return heading, len(names or ())
    widths = [len(row) for row in below]
    width = len(names) if names and widths.count(len(names)) * 2 >= len(widths) else _usual(widths)
    if names and len(names) == width - 1 and any(row[-1] for row in below if len(row) == width):
        firsts = [row[0] for row in below]
        counted = firsts == [str(number + 1) for number in range(len(firsts))]
        named = quoted or (len(firsts) > 1 and (counted or not any(map(is_number, firsts))))
        if named and len(set(firsts)) == len(firsts):  # R names no column for its row names
            return heading._replace(names=["", *names]), width
    if names and (any(names[width:]) or any(any(row[len(names) : width]) for row in below)):
        raise InvalidData(raggedness(widths.index(width), width, len(names)))
    return heading._replace(names=names and names[:width]), width


def _parse(body: pa.Buffer, delimiter: str, width: int) -> tuple[list[Column], int]:
    """Every column as text, and how many lines of notes there were."""
    keys, odd = [str(position) for position in range(width)], []

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        cells = next(
            csv.reader([row.text.replace("\r", " ").replace("\n", " ")], delimiter=delimiter)
        )
        if any(cells := [cell.strip() for cell in cells]):
            odd.append((row.number, cells))
        return "skip" if len(odd) <= _MOST_NOTES else "error"

    def parse(threads: bool) -> pa.Table | None:
        odd.clear()
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=keys, use_threads=threads, block_size=_BLOCK),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter, newlines_in_values=True, invalid_row_handler=skip
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            )
        except pa.ArrowInvalid as error:
            if not odd:
                raise Unreadable(f"The file cannot be read as a table: {error}") from None
            return None

    cells = parse(threads=body.size > _BLOCK)
    if odd and body.size > _BLOCK:
        cells = parse(threads=False)  # only then do the rows have numbers
    for at, (number, row) in enumerate(odd):
        at_end = cells is not None and number - at > cells.num_rows
        if not ((at_end and is_note(row)) or row[0].startswith("#")) or cells is None:
            raise InvalidData(raggedness(number - 1, len(row), width))
    assert cells is not None
    if _ends_inside_quotes(body, cells):
        raise InvalidData(
            f"Row {cells.num_rows - 1} opens a quote that never closes. Is the file cut off?"
        )
    return cells.columns, len(odd)


def _ends_inside_quotes(body: pa.Buffer, cells: pa.Table) -> bool:
    """pyarrow would take all that follows for the last cell."""
    last = (cells.columns[-1][-1].as_py() if cells.num_rows else "").replace('"', '""').encode()
    return bool(last) and body[max(0, body.size - len(last) - 1) :].to_pybytes() == b'"' + last


def _records(body: bytes, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the line on which it starts."""
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(body), "utf-8", newline=""), delimiter=delimiter
    )
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"The file cannot be read as a table: {error}.") from None


def _lines(data: bytes, start: int, delimiter: str, columns: list[Column]) -> Ints:
    """Each row's line, counted from `start`. pyarrow does not say, so a file that has more lines
    than rows is read again."""
    rows, end = len(columns[0]) if columns else 0, len(data)
    while end > start and data[end - 1] in b"\r\n":
        end -= 1
    if not rows or data.count(b"\n", start, end) + 1 == rows:
        return np.arange(rows) + 1
    lines = [line for line, row in _records(data[start:], delimiter) if len(row) == len(columns)]
    return np.array((lines + [0] * rows)[:rows])


def _parse_unevenly(body: bytes, delimiter: str, width: int) -> Body:
    """The slow way, which leaves a blank row in the place of each ragged one."""
    found = [each for each in _records(body, delimiter) if any(map(str.strip, each[1]))]
    kept = [(line, row) for line, row in found if len(row) == width or not row[0].startswith("#")]
    while kept and len(kept[-1][1]) != width and is_note(kept[-1][1]):
        kept.pop()
    ragged = {at: len(row) for at, (_, row) in enumerate(kept) if len(row) != width}
    rows = [[""] * width if at in ragged else row for at, (_, row) in enumerate(kept)]
    columns = [pa.chunked_array([cells], pa.string()) for cells in zip(*rows, strict=True)]
    return Body(columns, np.array([line for line, _ in kept]), len(found) - len(kept), ragged)
