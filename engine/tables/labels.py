"""Reading a column as class labels, each of which keeps its JSON type."""

import itertools
import math
import re
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from engine._compute.arrays import Ints
from engine.errors import InvalidData
from engine.tables.cells import as_text, spell, words
from engine.tables.table import Column, Table, fold

Label = bool | int | float | str
LABEL_NAMES = ("label", "class", "target", "y")

# No leading zeros, since "01" is a code, and no more digits than JSON's readers keep.
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})?[.,][0-9]+([eE][+-]?[0-9]{1,2})?")
_BOOLEANS = {"true": True, "false": False}


def default_label(table: Table, candidates: list[int]) -> int:
    places = {fold(table.name(at)): at for at in reversed(candidates)}
    # pandas writes its index after the columns.
    last = max(
        (at for at in candidates if not table.name(at).startswith("__index_level_")), default=0
    )
    return next((places[name] for name in LABEL_NAMES if name in places), last)


def to_labels(
    column: Column, name: str, missing: list[str], *, as_written: bool = False
) -> tuple[list[Label], Ints]:
    """The sorted classes, and each row's place among them: -1 for a row with no label.

    A file's text is read as numbers or booleans where it all is, unless `as_written`.
    """
    if isinstance(column, pa.ChunkedArray) and _is_text(column.type):
        encoded = words(as_text(column), missing).combine_chunks().dictionary_encode()
        cells = encoded.dictionary.to_pylist()
        distinct = [*(cells if as_written else _from_text(cells)), None]
        places = encoded.indices.fill_null(-1).to_numpy()
    else:
        cells = column.to_pylist() if isinstance(column, pa.ChunkedArray) else column
        seen: dict[tuple[int, Any], int] = {}
        keys = (_key(_checked(cell, row, name)) for row, cell in enumerate(cells))
        places = np.fromiter((seen.setdefault(key, len(seen)) for key in keys), np.int64)
        distinct = [None if label in missing else label for _, label in seen]
    ordered = sorted({_key(label) for label in distinct if label is not None})
    codes = {key: code for code, key in enumerate(ordered)}
    recoded = np.array([codes.get(_key(label), -1) for label in distinct], np.int64)
    return [label for _, label in ordered], recoded[places]


def sort_order(classes: Sequence[Label]) -> list[int]:
    return sorted(range(len(classes)), key=lambda code: _key(classes[code]))


def find_labels(labels: Sequence[Label], classes: Sequence[Label]) -> list[int | None]:
    """Each label's place among the classes, even if a file or a JSON key has changed its type."""
    codes = {_key(known): code for code, known in enumerate(classes)}

    def find(label: Label) -> int | None:
        readings = [label, *(_from_text([label]) if isinstance(label, str) else [spell(label)])]
        return next((codes[_key(each)] for each in readings if _key(each) in codes), None)

    return list(map(find, labels))


def merge_labels(labels: Sequence[Label], known: Sequence[Label]) -> tuple[list[Label], list[int]]:
    """The `known` classes followed by the new ones, and the place of each distinct label."""
    codes = find_labels(labels, known)
    new = [label for label, code in zip(labels, codes, strict=True) if code is None]
    following = itertools.count(len(known))
    return [*known, *new], [next(following) if code is None else code for code in codes]


def check_classes(classes: Sequence[Label], rows: int, name: str, *, guessed: bool) -> None:
    """`guessed` says that the column was taken only for being the last."""
    advice = " Name the classes' column in `label`."
    if len(classes) < 2:
        found = f"only one class, {reprlib.repr(classes[0])}" if classes else "no labels"
        raise InvalidData(
            f"The label {name!r} has {found}. At least two classes are needed." + advice * guessed
        )
    if (text := any(isinstance(label, str) for label in classes)) and not guessed:
        return
    fractional = not text and any(label != int(label) for label in classes)
    fewest, share = (10, 0.5) if fractional else (20, 0.9)
    if len(classes) >= fewest and len(classes) > share * rows:
        raise InvalidData(
            f"The label {name!r} has {len(classes):,} different values in {rows:,} rows. This "
            f"looks like regression, or like the wrong column.{advice}"
        )


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return not (
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    )


def _key(label: Label | None) -> tuple[int, Any]:
    """Sorts mixed labels, and tells `true` from 1, which Python holds equal."""
    return (0 if isinstance(label, bool) else 2 if isinstance(label, str) else 1, label)


def _checked(cell: Any, row: int, name: str) -> Label | None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or cell != cell or cell == "":
        return None
    if not isinstance(cell, Label) or cell in (math.inf, -math.inf):
        raise InvalidData(
            f"Row {row}, column {name!r}: the label {reprlib.repr(cell)} is not a text, a finite "
            "number or a boolean."
        )
    if isinstance(cell, int) and not -(2**63) <= cell < 2**64:
        raise InvalidData(
            f"Row {row}, column {name!r}: the number is past 64 bits. Send it as text."
        )
    return cell


def _from_text(cells: list[str]) -> Sequence[Label]:
    if all(cell.lower() in _BOOLEANS for cell in cells):
        return [_BOOLEANS[cell.lower()] for cell in cells]
    if all(_INTEGER.fullmatch(cell) for cell in cells):
        return list(map(int, cells))
    if all(_INTEGER.fullmatch(cell) or _DECIMAL.fullmatch(cell) for cell in cells):
        numbers = [float(cell.replace(",", ".")) for cell in cells]
        fractions = [number for number in numbers if not number.is_integer()]
        if len(set(fractions)) == len(fractions):  # "1.1" and "1.10" are two codes, not one number
            return numbers
    return cells
