"""What comes below the rows of data: notes, a statement's summary, and totals."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from engine.tables.cells import numbers
from engine.tables.cells.forms import NOT_VALUES, as_text, cleaned
from engine.tables.cells.table import Column
from engine.tables.readers.request import Request
from engine.tables.readers.sheet.rows import (
    BLANKS,
    Row,
    count_filled,
    is_rule,
    is_value,
    word_places,
)
from engine.tables.readers.sheet.shape import Shape

FOOT_ROWS = 30  # the longest footer
_MAX_TOTALS = 10
_TOTAL = re.compile(
    r"(grand |sub)?(total[es]?|summe|gesamt|totaal)\b.{0,20}|(sum|average|mean|合计|合計|итого):?",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r".*[:：]$|(opening|closing|ending) balance|(end|anfangs)?saldo\b|solde\b",
    re.IGNORECASE,
)
_KEY_AND_VALUE = re.compile(r"[^\W\d][^:：]*[:：](?!//)")
_UNSPACED_SENTENCE = re.compile(r"([\u3040-\u9fff][0-9]*){4}")


def count_notes(tail: Sequence[Row], shape: Shape) -> int:
    """How many of these last rows are notes: those from a remark on, if no data follows it."""
    below = list(itertools.takewhile(lambda row: any(row) and not shape.is_data(row), tail[::-1]))
    return max((n for n, row in enumerate(below, 1) if _is_remark(row, shape)), default=0)


def count_footers(columns: list[Column], rows: int, shape: Shape, request: Request) -> int:
    """Notes and totals. The first row is neither."""
    usual = rows < 2 or shape.is_data(_row(columns, rows - 1))
    tail = [] if usual else [_row(columns, at) for at in range(max(1, rows - FOOT_ROWS), rows)]
    notes = count_notes(tail, shape)
    last = rows - notes - 1
    most = min(_MAX_TOTALS, max(last, 0))
    return notes + next(
        (n for n in range(most) if not _is_footer(columns, last - n, request)), most
    )


def _row(columns: list[Column], at: int) -> Row:
    return [(as_text(column[at : at + 1])[0].as_py() or "").strip() for column in columns]


def _is_remark(row: Row, shape: Shape) -> bool:
    if len(row) == shape.width <= 2:  # a text with no label would look the same
        return False
    if is_rule(row) or _is_note(row):
        return True
    at, first = next((at, cell) for at, cell in enumerate(row) if cell)
    filled = count_filled(row)
    is_sparse = filled < shape.filled and filled <= max(2, shape.filled - 2)
    replaces_date = at == shape.dated and first not in BLANKS and not re.search(r"\d", first)
    could_be_text = len(row) == shape.width and at not in shape.valued  # such as `Re: my order`
    is_keyed = not could_be_text and _KEY_AND_VALUE.match(first) is not None
    return is_sparse and (replaces_date or is_keyed or _SUMMARY.match(first) is not None)


def _is_note(row: Row) -> bool:
    """A lone cell that reads as a remark. Two words could still be a category."""
    first = row[0]
    is_sentence = len(first.split()) > 2 or _UNSPACED_SENTENCE.search(first) is not None
    is_remark = first.startswith(("#", "```")) or ": " in first or is_sentence
    return count_filled(row) == 1 and is_remark and not is_value(first)


def _is_footer(columns: list[Column], last: int, request: Request) -> bool:
    row = _row(columns, last)
    if len(row) > 2 and _is_note(row):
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
