"""Reading a column as class labels, each of which keeps its JSON type."""

import math
import re
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from engine.arrays import Ints
from engine.errors import InvalidData
from engine.tables.numbers import MISSING
from engine.tables.table import Column

Label = bool | int | float | str

# No leading zeros, since "01" is a code, and no more digits than JSON's readers keep.
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[+-]?((0|[1-9][0-9]*)?\.[0-9]+([eE][+-]?[0-9]{1,2})?)")
_BOOLEANS = {"true": True, "false": False}


def to_labels(column: Column, name: str, *, as_text: bool = False) -> tuple[list[Label], Ints]:
    """The sorted classes, and each row's place among them: -1 for a row with no label.
    `as_text` takes a file's cells as they are written."""
    if isinstance(column, pa.ChunkedArray):
        encoded = column.combine_chunks().dictionary_encode()
        distinct = _from_text([cell.strip() for cell in encoded.dictionary.to_pylist()], as_text)
        places = encoded.indices.to_numpy()
    else:
        cells = column.tolist() if isinstance(column, np.ndarray) else column
        seen: dict[tuple[int, Any], int] = {}
        keys = (_key(_checked(cell, row, name)) for row, cell in enumerate(cells))
        places = np.fromiter((seen.setdefault(key, len(seen)) for key in keys), np.int64)
        distinct = [label for _, label in seen]
    ordered = sorted({_key(label) for label in distinct if label is not None})
    codes = {key: code for code, key in enumerate(ordered)}
    recoded = np.array([codes.get(_key(label), -1) for label in distinct], np.int64)
    return [label for _, label in ordered], recoded[places]


def find_label(label: Label, classes: Sequence[Label]) -> int | None:
    """A label's place among the classes, even if a file or a JSON key has changed its type."""
    keys = [_key(known) for known in classes]
    readings = [label, str(label), *(_from_text([label]) if isinstance(label, str) else [])]
    return next((keys.index(_key(each)) for each in readings if _key(each) in keys), None)


def check_classes(classes: Sequence[Label], rows: int, name: str) -> None:
    if len(classes) < 2:
        found = f"only one class, {reprlib.repr(classes[0])}" if classes else "no labels"
        raise InvalidData(f"The label {name!r} has {found}. At least two classes are needed.")
    if any(isinstance(label, str) for label in classes):
        return
    fractional = any(label != int(label) for label in classes)
    fewest, share = (10, 0.5) if fractional else (20, 0.9)
    if len(classes) >= fewest and len(classes) > share * rows:
        raise InvalidData(
            f"The label {name!r} has {len(classes):,} different numbers in {rows:,} rows. This "
            "looks like regression, or like the wrong column: name the classes' column in `label`."
        )


def _key(label: Label | None) -> tuple[int, Any]:
    """Sorts mixed labels, and tells `true` from 1, which Python holds equal."""
    return (0 if isinstance(label, bool) else 2 if isinstance(label, str) else 1, label)


def _checked(cell: Any, row: int, name: str) -> Label | None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or cell != cell:
        return None
    if not isinstance(cell, Label) or cell in (math.inf, -math.inf):
        raise InvalidData(
            f"Row {row}, label {name!r}: {reprlib.repr(cell)} is not a text, a finite number "
            "or a boolean."
        )
    return cell


def _from_text(cells: list[str], as_text: bool = False) -> list[Label | None]:
    """Booleans or numbers where every label reads as one, and text otherwise."""
    missing = set(MISSING.to_pylist())
    present = set(cells) - missing
    meanings: dict[str, Label] = {cell: cell for cell in present}
    if as_text:
        return [meanings.get(cell) for cell in cells]
    if all(cell.lower() in _BOOLEANS for cell in present):
        meanings = {cell: _BOOLEANS[cell.lower()] for cell in present}
    elif all(_INTEGER.fullmatch(cell) for cell in present):
        meanings = {cell: int(cell) for cell in present}
    elif all(_INTEGER.fullmatch(cell) or _DECIMAL.fullmatch(cell) for cell in present):
        numbers = {cell: float(cell) for cell in present}
        fractions = [number for number in numbers.values() if not number.is_integer()]
        if len(set(fractions)) == len(fractions):  # "1.1" and "1.10" are two codes, not one number
            meanings = dict(numbers)
    return [meanings.get(cell) for cell in cells]
