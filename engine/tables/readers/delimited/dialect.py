"""Which character parts the cells, and the spaces around it."""

import re
from collections import Counter
from itertools import groupby

from engine.tables.cells.numbers import is_number
from engine.tables.cells.table import fold
from engine.tables.columns.schema import Schema
from engine.tables.readers.delimited.parser import Row, cells_of, first_rows
from engine.tables.readers.request import Request
from engine.tables.readers.sheet import HEAD_ROWS, known_header, table_places

# Where several fit, a comma may be a decimal mark, and a space part of a name.
_DELIMITERS = "\t;|, "
_NO_DELIMITER = "\x1f"
_DECLARED = re.compile(rb'"?sep=([\t -~])"?[,;]*(?=\r?\n)', re.IGNORECASE)
_SAMPLE = 2**18  # bytes


def settle(data: bytes, request: Request) -> tuple[bytes, str]:
    """The data as the parser needs it, with every row still on its line, and its delimiter."""
    delimiter = request.options.delimiter
    if declared := _DECLARED.match(data):
        data, delimiter = data[declared.end() :], delimiter or declared[1].decode()
    delimiter = delimiter or _detect(data[:_SAMPLE].decode(errors="ignore"), request.trained)
    mark = re.escape(delimiter.encode())
    if delimiter == " ":
        data = _single_spaced(data)
    elif re.search(mark + b' +"', data[:_SAMPLE]):
        # A quote that follows a space would be read as part of the cell.
        data = re.sub(b'("[^"]*")|(?<=%b) +(?=")' % mark, rb"\1", data)
    return data, delimiter


def usual_width(widths: list[int]) -> int:
    """The commonest width below the first rows, which may be titles."""
    widths = [widths[at] for at in table_places(widths)]
    return Counter(widths[len(widths) // 3 :]).most_common(1)[0][0]


def _detect(sample: str, trained: Schema | None) -> str:
    """The delimiter that parts the most rows alike."""
    first_line = sample.lstrip().partition("\n")[0].strip().strip('"')
    if trained is not None and [fold(first_line)] == [fold(name) for name in trained.names]:
        return _NO_DELIMITER  # a single column, whose cells may hold commas or spaces
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in sample]
    if candidates in ([], [","]):
        return ","
    heads = {
        delimiter: first_rows(sample.encode(), delimiter, HEAD_ROWS)
        for delimiter in candidates
        if delimiter != " "
    }
    for delimiter, rows in heads.items():
        if trained and known_header(cells_of(rows, delimiter), trained) is not None:
            return delimiter
    # The lines of a preamble or a footer must not vote.
    blocks = [_main_block(rows, delimiter) for delimiter, rows in heads.items()]
    if block := max(blocks, key=_count_cells, default=[]):
        sample = b"".join(row.text for row in block).decode()
    agreeing = {delimiter: _agreement(sample, delimiter) for delimiter in candidates}
    if not (most := max(agreeing.values())):
        return ","
    best = [delimiter for delimiter in candidates if agreeing[delimiter] == most]
    best = [delimiter for delimiter in best if delimiter != " "] or best
    if len(best) == 1 or best[0] == "\t" or _has_decimal_commas(sample, best[0]):
        return best[0]
    return max(best, key=lambda delimiter: _tidiness(sample, delimiter))


def _main_block(rows: list[Row], delimiter: str) -> list[Row]:
    """The longest run of rows of one width, with its header, if that is much of these rows."""
    runs = [list(run) for width, run in groupby(rows, lambda row: row.width) if width > 1]
    run = max(runs, key=_count_cells, default=[])
    if len(run) < 3 or 3 * sum(len(row.text) for row in run) < rows[-1].end:
        return []
    if any(map(is_number, cells_of(run[:1], delimiter)[0])):  # the header is of another width
        run = [row for row in rows if row.place < run[0].place][-1:] + run
    return run


def _count_cells(rows: list[Row]) -> int:
    return sum(row.width for row in rows)


def _agreement(sample: str, delimiter: str) -> float:
    """The share of lines in rows of the usual width. A count of rows would favour a wrong
    delimiter, which makes a row of each line in a quoted cell."""
    data = _single_spaced(sample.encode()) if delimiter == " " else sample.encode()
    data = re.sub(rb"\A(# .*\n)+", b"", data)  # comments have spaces, whatever the rows have
    rows = first_rows(data, delimiter, HEAD_ROWS)
    if not rows or (usual := usual_width([row.width for row in rows])) == 1:
        return 0
    # A header may be a cell short, or a cell over.
    agreeing = [row for row in rows if row.width > 1 and abs(row.width - usual) <= 1]
    return _count_lines(agreeing) / _count_lines(rows)


def _count_lines(rows: list[Row]) -> int:
    return sum(bool(line.strip()) for row in rows for line in row.text.splitlines())


def _tidiness(sample: str, delimiter: str) -> tuple[int, int, int, int]:
    """Between delimiters that part the rows equally well, the right one leaves the fewest quotes in
    its cells, then the most numbers, then the most even rows. Last, a comma that a space follows is
    likelier to be part of a sentence."""
    rows = first_rows(sample.encode(), delimiter, HEAD_ROWS)
    cells = [cell for row in cells_of(rows, delimiter) for cell in row]
    quotes = sum('"' in cell for cell in cells)
    widths = len({row.width for row in rows})
    unspaced = sample.count(delimiter) - sample.count(delimiter + " ")
    return -quotes, sum(map(is_number, cells)), -widths, unspaced


def _has_decimal_commas(sample: str, delimiter: str) -> bool:
    cell = rf"(?m)(^|[{delimiter}])-?[0-9.]+,[0-9]+([{delimiter}\r]|$)"
    return re.search(cell, sample) is not None


def _single_spaced(data: bytes) -> bytes:
    """Outside quotes, each run of spaces becomes one, and none is left at a line's ends."""
    data = re.sub(rb'("[^"]*")|(?m:^)[ \t]+|[ \t]+(?=[ \t\r\n]|\Z)', rb"\1", data)
    return data.replace(b"\t", b" ")
