"""Reading a column as numbers."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import LARGEST_VALUE, Floats
from engine.errors import InvalidData
from engine.tables.table import Column

MISSING = pa.array(["", "NA", "NaN", "nan", "null", "?"])
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def to_numbers(column: Column, name: str) -> Floats:
    """NaN stands for a missing value."""
    if isinstance(column, np.ndarray):
        return column
    cells = (
        column if isinstance(column, pa.ChunkedArray) else pa.array(map(_text, column), pa.string())
    )
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, MISSING), None, cells)
    if (row := pc.index(pc.match_substring_regex(cells, NUMBER), False).as_py()) >= 0:
        shown = reprlib.repr(cells[row].as_py())
        raise InvalidData(f"Row {row}, column {name!r}: {shown} is not a finite number.")
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def check_finite(values: Floats, name: Callable[[int], str]) -> None:
    """Refuse infinities, and values so large that a distance between them would overflow."""
    if values.size and np.fmax.reduce(np.abs(values), axis=None) > LARGEST_VALUE:
        row, column = np.argwhere(np.abs(values) > LARGEST_VALUE)[0]
        raise InvalidData(
            f"Row {row}, column {name(column)!r}: {values[row, column]} is too large for a "
            f"distance. Values must be finite, and within ±{LARGEST_VALUE}."
        )


def _text(cell: Any) -> str | None:
    if cell is None:
        return None
    return str(int(cell) if isinstance(cell, bool) else cell)
