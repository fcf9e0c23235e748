"""Giving cells back as they were sent."""

import numpy as np
import pyarrow.compute as pc

from engine._compute.arrays import Floats
from engine.tables.cells.forms import MISSING_WORDS, as_text, as_typed, cleaned
from engine.tables.cells.ids import Ids
from engine.tables.cells.numbers import cast_plain
from engine.tables.cells.scalars import Label
from engine.tables.cells.table import Column, Table, as_list
from engine.tables.columns.feature import Feature
from engine.tables.columns.schema import Schema

_SIMPLE = {str, int, float, bool, type(None)}


def cell_of(feature: Feature, value: float | str | None) -> Label | None:
    """None for a blank, and for a category that the model does not know."""
    if value is None or isinstance(value, str):
        return value
    if value != value or (feature.type == "category" and value < 0):
        return None
    if feature.type == "category":
        return feature.categories[int(value)]
    if feature.type == "date":
        moment = np.datetime64(round(np.clip(value, -1e9, 1e9) * 86_400), "s")
        return str(moment).removesuffix("T00:00:00")
    if feature.type == "boolean" and value in (0, 1):
        return bool(value)
    return int(value) if value % 1 == 0 and abs(value) < 2**53 else float(value)


def sent_cells(table: Table, schema: Schema) -> dict[str, Ids]:
    """The carried columns, and each feature that `cell_of` would write in another way."""
    if table.names is None and isinstance(table.columns, np.ndarray) and not schema.carried:
        return {}
    kinds = {feature.name: feature.type for feature in schema.features}
    names, kept = [*kinds, *schema.carried], {}
    for name, at in zip(names, table.find(names), strict=True):
        if at is None or kinds.get(name) == "string":
            continue
        column, kind = table.columns[at], kinds.get(name)
        if typed := as_typed(column):
            if kind != typed.kind and typed.kind != "duration":
                kept[name] = Ids.of(column, name)
            elif kind == "number" and (np.abs(typed.values) >= 2**53).any():
                kept[name] = Ids.of(_long_numbers(column), name)
        elif kind in ("number", None) and (plain := _plain_numbers(table, column)) is not None:
            kept |= {} if kind else {name: Ids.of(plain, name)}
        elif kind not in ("category", "text"):
            simple = not isinstance(column, list) or {*map(type, column)} <= _SIMPLE
            kept[name] = Ids.of(column if simple else as_text(column), name)
    return kept


def _plain_numbers(table: Table, column: Column) -> Floats | None:
    """Of a file that has no types, unless they are codes such as 007."""
    if table.format.type != "csv":
        return None
    if pc.any(pc.match_substring_regex(as_text(column)[:1000], r"^(\+|0[0-9])")).as_py():
        return None
    plain = cast_plain(as_text(column))
    plain = cast_plain(cleaned(as_text(column), MISSING_WORDS)) if plain is None else plain
    if plain is not None and (np.abs(plain) >= 1e15).any():
        is_long = pc.match_substring_regex(as_text(column), r"^\s*-?[0-9]{16}")
        return None if pc.any(is_long).as_py() else plain
    return plain


def _long_numbers(column: Column) -> list[Label | None]:
    """The whole numbers that a float may not hold, with None for every other cell."""
    long = [n if type(n) is int and abs(n) >= 2**53 else None for n in as_list(column)]
    return [n if n is None or n.bit_length() < 64 else str(n) for n in long]
