"""Cells that keep their JSON type, as labels and ids do."""

import math
import reprlib
from typing import Any

import numpy as np
import pyarrow as pa

from engine._compute.arrays import Ints
from engine.errors import InvalidData
from engine.tables.cells.table import Column

Label = bool | int | float | str


def is_text(column: Column) -> bool:
    if not isinstance(column, pa.ChunkedArray):
        return False
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return not (
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    )


def distinct_cells(column: Column, name: str) -> tuple[list[Label | None], Ints]:
    """The different cells exactly as they are, and each row's place among them."""
    cells = column.to_pylist() if isinstance(column, pa.ChunkedArray) else column
    seen: dict[tuple[int, Any], int] = {}
    keys = (sort_key(_checked(cell, row, name)) for row, cell in enumerate(cells))
    places = np.fromiter((seen.setdefault(key, len(seen)) for key in keys), np.int64)
    return [label for _, label in seen], places


def sort_key(label: Label | None) -> tuple[int, Any]:
    """Sorts mixed labels, and tells `true` from 1, which Python holds equal."""
    return (0 if isinstance(label, bool) else 2 if isinstance(label, str) else 1, label)


def _checked(cell: Any, row: int, name: str) -> Label | None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or cell != cell or cell == "":
        return None
    if not isinstance(cell, Label) or cell in (math.inf, -math.inf):
        raise InvalidData(
            f"the label {reprlib.repr(cell)} is not a text, a finite number or a boolean.",
            row=int(row),
            column=name,
        )
    if isinstance(cell, int) and not -(2**63) <= cell < 2**64:
        raise InvalidData(
            "the number is past 64 bits. Send it as text.",
            row=int(row),
            column=name,
        )
    if isinstance(cell, float) and abs(cell) > 2**53:  # its neighbours have been rounded to it
        raise InvalidData(
            "the number has too many digits to keep. Send it as text.",
            row=int(row),
            column=name,
        )
    return cell
