"""A column in one of two forms: numbers that the format itself typed, or trimmed text."""

import datetime
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Bools, Floats, Ints
from engine.tables.cells import durations
from engine.tables.cells.table import Column

MISSING_WORDS = ["NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "?", "#N/A", "<NA>"]
# These could be categories, but never numbers or dates.
NOT_VALUES = [
    *MISSING_WORDS,
    *("-", "--", "–", "—", ".", "na", "n.a.", "N.A.", "NAN", "Null", "none", "NaT", "\\N"),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?"),
]
_BLANKS = " \t\r\n\u00a0\u2007\u202f\u200b\ufeff"
_SECONDS_A_DAY = 86_400


class Typed(NamedTuple):
    kind: Literal["number", "boolean", "date", "duration"]
    values: Floats  # with NaN for a missing value; a date is in days since 1970


def as_typed(column: Column) -> Typed | None:
    if isinstance(column, np.ndarray):
        return Typed("number", column)
    if not isinstance(column, pa.ChunkedArray):
        kinds = set(map(type, column)) - {type(None)}
        if not kinds <= {int, float, bool}:
            return None
        return Typed("boolean" if kinds == {bool} else "number", as_floats(column))
    kind = column.type
    if pa.types.is_string(kind):
        return None
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        moments = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return Typed("date", _floats(moments) / 1e6 / _SECONDS_A_DAY)
    if pa.types.is_duration(kind):
        lengths = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
        return Typed("duration", _floats(lengths) / 1e6 / _SECONDS_A_DAY)
    if pa.types.is_boolean(kind):
        return Typed("boolean", _floats(column))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind):
        return Typed("number", _floats(column))
    return None


def as_text(column: Column) -> pa.ChunkedArray:
    """Untrimmed, since a column of plain numbers needs no such pass."""
    if isinstance(column, pa.ChunkedArray):
        if pa.types.is_string(column.type):
            return column
        column = column.to_pylist()
    return pa.chunked_array([pa.array(map(spell, column), pa.string())])


def end_to_end(columns: Iterable[Column]) -> pa.ChunkedArray:
    """Their text as one chunk. Arrow pays for each chunk, and compiles a pattern again for each."""
    chunks = [chunk for column in columns for chunk in as_text(column).chunks]
    return pa.chunked_array([pa.concat_arrays(chunks)] if chunks else [], pa.string())


def holds_strings(column: Column) -> bool:
    return isinstance(column, pa.ChunkedArray) and pa.types.is_string(column.type)


def as_strings(column: Column, missing: list[str]) -> pa.LargeStringArray:
    """Trimmed text whatever the column's type, with "" for a missing value and 1998 for 1998.0."""
    if isinstance(column, np.ndarray):
        column = pa.chunked_array([column])
    if isinstance(column, pa.ChunkedArray) and pa.types.is_integer(column.type):
        column = column.cast(pa.string())
    elif isinstance(column, pa.ChunkedArray) and pa.types.is_primitive(column.type):
        if pa.types.is_floating(column.type) and column.type != pa.float64():  # 12.3 stays 12.3
            column = column.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
        values = column.unique()  # each is spelled once
        column = as_text(values.to_pylist()).take(pc.index_in(column, values))
    text = cleaned(as_text(column).cast(pa.large_string()), missing).fill_null("")
    if pc.any(pc.ends_with(text, ".0")).as_py():
        text = pc.replace_substring_regex(text, r"^(-?[0-9]+)\.0$", r"\1")
    return text.combine_chunks()


def trimmed(cell: str) -> str:
    return cell.strip(_BLANKS)


def cleaned(text: pa.ChunkedArray, missing: list[str]) -> pa.ChunkedArray:
    """Trimmed, with null for a missing value."""
    text = pc.utf8_trim(text, _BLANKS)
    return pc.if_else(pc.is_in(text, pa.array(["", *missing])), None, text)


def words(text: pa.ChunkedArray, missing: list[str]) -> pa.ChunkedArray:
    """Cleaned, with the spaces and accents that look alike made the same."""
    text = pc.replace_substring_regex(cleaned(text, missing), "[\u00a0\u2007\u202f]", " ")
    return pc.utf8_normalize(text, "NFC")


def mostly(sample: pa.ChunkedArray, fits: Callable[[str], bool]) -> bool:
    """Whether the cells that do not fit are slips in a column of values, which are refused by row,
    rather than some of its categories, as "5+" is among 2, 3 and 4."""
    counts = Counter(sample.to_pylist())
    for word in placeholders(sample, fits):
        del counts[word]
    strays = [count for cell, count in counts.items() if not fits(cell)]
    few = sum(strays) <= max(1, counts.total() / 10)
    many_values = len(counts) - len(strays) > 20 and len(strays) <= 5
    return 2 * sum(strays) <= counts.total() and (few or many_values)


def placeholders(sample: pa.ChunkedArray, fits: Callable[[str], bool]) -> list[str]:
    """The words, such as "unknown", that fill much of a column whose other cells are values. The
    values must vary too much to be categories themselves."""
    counts = Counter(sample.to_pylist())
    common = [cell for cell, count in counts.items() if count > max(2, len(sample) / 10)]
    words = [cell for cell in common if not any(map(str.isdigit, cell)) and not fits(cell)]
    if not 0 < len(words) <= 3:
        return []
    values = [count for cell, count in counts.items() if fits(cell)]
    varied = len(values) > 20 or len(values) >= max(8, 0.8 * sum(values))
    return sorted(words) if varied else []


def distinct(text: pa.ChunkedArray) -> tuple[list[str], Ints]:
    """The different cells, and each row's place among them: -1 for null."""
    encoded = text.combine_chunks().dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()


def mask(flags: pa.ChunkedArray) -> Bools:
    """With false for null."""
    return flags.fill_null(False).to_numpy()


def spell(cell: Any) -> str | None:
    """A typed cell as a CSV file would hold it."""
    match cell:
        case None | str():
            return cell
        case np.generic():
            return spell(cell.item())
        case bool():
            return str(cell).lower()
        case float():
            return None if cell != cell else repr(cell).removesuffix(".0")
        case datetime.date() | datetime.time():
            return cell.isoformat().removesuffix("T00:00:00")
        case datetime.timedelta():
            return durations.iso(cell)
        case list() | dict():
            return orjson.dumps(cell, default=str).decode()
    return str(cell)


def as_floats(cells: Sequence[Any]) -> Floats:
    """Of numbers, or of lists of them. A whole number too large for a float becomes infinite."""
    try:
        return np.array(cells, np.float64)
    except OverflowError:
        return np.vectorize(lambda cell: np.float64(str(cell) if type(cell) is int else cell))(
            np.array(cells, object)
        )


def _floats(column: pa.ChunkedArray) -> Floats:
    return column.cast(pa.float64(), safe=False).to_numpy()
