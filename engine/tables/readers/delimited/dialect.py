"""Which character parts the cells, and the spaces around it."""

import re
from collections import Counter

from engine.tables.cells.numbers import is_number
from engine.tables.cells.table import fold
from engine.tables.columns.schema import Schema
from engine.tables.readers.delimited.parser import cells_of, first_rows
from engine.tables.readers.request import Request
from engine.tables.readers.sheet import HEAD_ROWS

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
    return Counter(widths[len(widths) // 3 :]).most_common(1)[0][0]


def _detect(sample: str, trained: Schema | None) -> str:
    """The delimiter that parts the most rows alike."""
    first_line = sample.lstrip().partition("\n")[0].strip().strip('"')
    if trained is not None and [fold(first_line)] == [fold(name) for name in trained.names]:
        return _NO_DELIMITER  # a single column, whose cells may hold commas or spaces
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in sample]
    if candidates in ([], [","]):
        return ","
    agreeing = {delimiter: _agreeing_rows(sample, delimiter) for delimiter in candidates}
    if not (most := max(agreeing.values())):
        return ","
    best = [delimiter for delimiter in candidates if agreeing[delimiter] == most]
    best = [delimiter for delimiter in best if delimiter != " "] or best
    if len(best) == 1 or best[0] == "\t" or _has_decimal_commas(sample, best[0]):
        return best[0]
    return max(best, key=lambda delimiter: _tidiness(sample, delimiter))


def _agreeing_rows(sample: str, delimiter: str) -> int:
    data = _single_spaced(sample.encode()) if delimiter == " " else sample.encode()
    data = re.sub(rb"\A(# .*\n)+", b"", data)  # comments have spaces, whatever the rows have
    widths = [row.width for row in first_rows(data, delimiter, HEAD_ROWS)] or [1]
    if (usual := usual_width(widths)) == 1:
        return 0
    # A header may be a cell short, or a cell over.
    return sum(width > 1 and abs(width - usual) <= 1 for width in widths)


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
