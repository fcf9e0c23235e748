"""CSV and its relatives: `dialect` finds the delimiter, `quotes` finds stray quotes, and `parser`
splits the rows. As for a workbook, `sheet` then finds the table among them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from engine.errors import InvalidData
from engine.tables.cells.numbers import is_number
from engine.tables.cells.table import Format, Table
from engine.tables.readers.delimited import dialect, quotes
from engine.tables.readers.delimited.parser import Parsed, cells_of, first_rows, parse
from engine.tables.readers.request import Request
from engine.tables.readers.sheet import (
    FOOT_ROWS,
    HEAD_ROWS,
    Body,
    Heading,
    Shape,
    count_notes,
    find_heading,
    is_rule,
    ragged_error,
    to_table,
)

_MAX_NOTES = 1000


def read(data: bytes, request: Request) -> Table:
    data, delimiter = dialect.settle(data, request)
    # Where rows may be skipped, a stray quote costs its own row and no other.
    strays = quotes.find_strays(data, delimiter, request.trained) if request.skip_errors else {}
    data = quotes.without(data, strays)

    head = first_rows(data, delimiter, HEAD_ROWS + (request.options.skip_rows or 0))
    cells = cells_of(head, delimiter)
    heading = find_heading(cells, request)
    above, below = head[: heading.start], cells[heading.start :]
    start = above[-1].end if above else 0
    if below:
        quoted = data.startswith(b'"', start)
        heading, width = _aligned(heading, below, request, quoted=quoted)
        max_ragged = len(data) if request.skip_errors else _MAX_NOTES
        parsed = parse(data, delimiter, width, start=start, max_ragged=max_ragged)
        body = _body(parsed, replace(heading.shape, width=width), request)
    else:
        body = Body(columns=[[] for _ in heading.names or ()], lines=np.empty(0, np.int64))

    table = to_table(body, heading, Format("csv", delimiter=delimiter), request)
    if not request.skip_errors and data.count(b"\n", start, -1) >= len(body.lines):
        # Only a file with more lines than rows can have lost some inside a cell.
        quotes.refuse_strays(data, delimiter, request.trained)
    return quotes.with_errors(table, list(strays.values()))


def _aligned(
    heading: Heading, below: list[list[str]], request: Request, *, quoted: bool
) -> tuple[Heading, int]:
    """The header matched to the rows below it, and their width."""
    names, widths = heading.names, [len(row) for row in below]
    if not names:
        return heading, dialect.usual_width(widths)
    if 2 * widths.count(len(names)) >= len(widths):
        return heading, len(names)
    width = dialect.usual_width(widths)
    if len(names) == width - 1 and _has_row_names(below, width, quoted=quoted):
        return heading._replace(names=["", *names]), width
    if not any(names[width:]) and not any(any(row[len(names) : width]) for row in below):
        return heading._replace(names=names[:width]), width  # they differ only in empty cells
    if request.skip_errors:  # the header counts, however many rows are ragged
        return heading, len(names)
    raise ragged_error(widths.index(width), width, len(names))


def _has_row_names(rows: list[list[str]], width: int, *, quoted: bool) -> bool:
    """R writes each row's name first, and leaves that column out of the header."""
    firsts = [row[0] for row in rows]
    if len(set(firsts)) < len(firsts) or not any(row[-1] for row in rows if len(row) == width):
        return False
    counted = firsts == [str(number + 1) for number in range(len(firsts))]
    return quoted or (len(firsts) > 1 and (counted or not any(map(is_number, firsts))))


def _body(parsed: Parsed, shape: Shape, request: Request) -> Body:
    """A row of another width is a comment, a rule, a note at the end, or ragged. A ragged one
    refuses the file, or is left blank where rows may be skipped."""
    fits, width = parsed.fits, len(parsed.columns)
    footer = _footer(parsed, shape)
    others = parsed.filled_rows(np.setdiff1d(np.flatnonzero(~fits), footer))
    ragged = {
        row.place: row.width
        for row, cells in zip(others, cells_of(others, parsed.delimiter), strict=True)
        if not (cells[0].startswith("#") or is_rule(cells))
    }
    notes = len(footer) + len(others) - len(ragged)
    fits[footer] = False
    if not ragged:
        _refuse_open_quote(parsed)
        count = fits.sum()
        columns = [column if len(column) == count else column[:count] for column in parsed.columns]
        return Body(columns=list(columns), lines=parsed.lines[fits], notes=notes)
    if not request.skip_errors:
        first = min(ragged)
        raise ragged_error(first, ragged[first], width, parsed.lines[first])
    places = np.union1d(np.flatnonzero(fits), list(ragged))
    sources = pa.array(np.cumsum(fits)[places] - 1, mask=~fits[places])
    rows = np.searchsorted(places, list(ragged)).tolist()
    return Body(
        columns=[column.take(sources) for column in parsed.columns],
        lines=parsed.lines[places],
        notes=notes,
        ragged=dict(zip(rows, ragged.values(), strict=True)),
    )


def _footer(parsed: Parsed, shape: Shape) -> list[int]:
    """The places of the notes at the end, if some are of another width."""
    if parsed.fits[-FOOT_ROWS:].all():
        return []
    tail = parsed.filled_rows(np.arange(len(parsed.widths))[-FOOT_ROWS:])
    notes = count_notes(cells_of(tail, parsed.delimiter), shape)
    return [row.place for row in tail[len(tail) - notes :]]


def _refuse_open_quote(parsed: Parsed) -> None:
    """pyarrow takes all that follows such a quote for the last cell."""
    column = parsed.columns[-1]
    last = column[-1].as_py() if len(column) else ""
    if last and parsed.data.endswith(b'"' + last.replace('"', '""').encode()):
        raise InvalidData(
            f"Row {len(column) - 1} opens a quote that never closes. Is the file cut off?"
        )
