"""What each column of a training table is: a kind of feature, or something to leave out."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables import numbers
from engine.tables.cells import Kind, as_typed
from engine.tables.conventions import Conventions

Excuse = Literal["index", "id", "text", "empty"]
REASONS: dict[Excuse, str] = {
    "index": "It numbers the rows. To use it, name it in `numeric`.",
    "id": "It looks like an id. To use it, name it in `numeric` or `categorical`.",
    "text": "It is free text. To use it, embed it as numbers, or name it in `categorical`.",
    "empty": "It is empty.",
}

_INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.1|row\.?names?")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|index|idx|row|no\.?|nr\.?|#|.*\bcode number)"
    r"|.*[a-z](Id|ID)"
)
_VARIABLE_NAME = re.compile(r"[a-zA-Z]\d*")
_FEW_ROWS = 20  # below this, values that all differ prove nothing


def infer(conventions: Conventions, position: int) -> Kind | Excuse:
    table = conventions.table
    kind = _kind(conventions, position)
    if table.features_only:
        return "number" if kind == "empty" else kind
    name = None if table.names is None else table.names[position]
    if name is not None and _INDEX_NAME.fullmatch(name) and (name or position == 0):
        return "index"
    if name is not None and name.casefold() == "id":
        return "id"
    if kind == "category":
        return _excuse_for_text(conventions, position, name) or kind
    if kind == "number" and (position == 0 or (name and _ID_NAME.fullmatch(name))):
        return _excuse_for_numbers(conventions.values(position, kind), name, position) or kind
    return kind


def _kind(conventions: Conventions, position: int) -> Kind | Literal["empty"]:
    column = conventions.table.columns[position]
    if typed := as_typed(column):
        return "empty" if np.isnan(typed.values).all() else typed.kind
    if not len(sample := conventions.sample(position)):
        return "category" if len(conventions.categories(position).dictionary) else "empty"
    if isinstance(column, pa.ChunkedArray) and pa.types.is_dictionary(column.type):
        return "category"
    padded = pc.any(pc.match_substring_regex(sample, "^0[0-9]+$")).as_py()  # 01 is a code
    if not padded and numbers.cast_plain(sample) is not None:
        return "number"
    cells = sample.to_pylist()
    words = {cell.lower() for cell in cells}
    if words <= numbers.BOOLEANS.keys() and words not in ({"t"}, {"f"}, {"y"}, {"n"}):
        return "boolean"
    if _mostly(cells, {cell for cell in set(cells) if not conventions.is_date(cell)}):
        return "date"
    return (
        "number"
        if not padded and _mostly(cells, {c for c in cells if not numbers.is_number(c)})
        else "category"
    )


def _mostly(cells: list[str], strays: set[str]) -> bool:
    """Whether `strays` are slips in a column of values, which are refused by row, rather than some
    of its categories, as "5+" is among 2, 3 and 4."""
    count = sum(cell in strays for cell in cells)
    many_values = len(set(cells) - strays) > _FEW_ROWS and len(strays) <= 5
    return 2 * count <= len(cells) and (count <= max(1, len(cells) / 10) or many_values)


def _excuse_for_text(conventions: Conventions, position: int, name: str | None) -> Excuse | None:
    encoded = conventions.categories(position)
    present, distinct = len(encoded) - encoded.null_count, len(encoded.dictionary)
    words = np.mean([len(cell.split()) for cell in encoded.dictionary[:200].to_pylist()])
    if distinct > present / 2 and (words >= 3 if distinct >= _FEW_ROWS / 2 else words >= 6):
        return "text"
    known = present >= _FEW_ROWS or (name is not None and _ID_NAME.fullmatch(name))
    return "id" if known and distinct >= 0.9 * present else None


def _excuse_for_numbers(values: np.ndarray, name: str | None, position: int) -> Excuse | None:
    if not np.all(np.isfinite(values) & (values == values.round())):
        return None
    distinct = len(np.unique(values)) >= 0.9 * len(values)
    if name is not None and _ID_NAME.fullmatch(name):
        sure = len(values) >= _FEW_ROWS or "id" in name.casefold() or np.all(np.diff(values) == 1)
        return "id" if distinct and sure else None
    if len(values) < _FEW_ROWS or (name is not None and _VARIABLE_NAME.fullmatch(name)):
        return None
    if values[0] in (0, 1) and np.all(np.diff(values) == 1):
        return "index"
    return "id" if name is None and distinct and values.min() >= 10_000 else None
