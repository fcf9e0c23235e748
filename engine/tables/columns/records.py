"""Typed rows as plain records, which any model with those columns reads back as they were meant.

A record outlives its file, so no cell of a feature depends on a decimal mark, an order of dates or
an unwritten unit.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from engine.tables.cells.forms import spell
from engine.tables.cells.scalars import Label
from engine.tables.cells.table import Column, as_list
from engine.tables.cells.units import DAYS
from engine.tables.columns.feature import Feature
from engine.tables.columns.fields import cell_of
from engine.tables.columns.schema import Schema
from engine.tables.values import Values

Record = dict[str, Any]

_WRITTEN_UNITS = {"%": (100, "%"), DAYS: (1, " days")}  # where a bare number could mean two things


def records_of(schema: Schema, values: Values, sent: Mapping[str, Column]) -> list[Record]:
    """`sent` has the columns that the values do not keep. A blank is None or NaN."""
    records = [dict(zip(schema.names, row, strict=True)) for row in values.dense.tolist()]
    for name, categories in schema.categories_by_code.items():
        for record in records:
            record[name] = categories.get(record[name])
    for feature in schema.features:
        if feature.type in ("boolean", "date") or feature.unit in _WRITTEN_UNITS:
            for record in records:
                record[feature.name] = _written(feature, record[feature.name])
    for at in values.blocks:
        for row, record in enumerate(records):
            record[schema.names[at]] = values.cell(row, at)
    for name, column in sent.items():
        for record, cell in zip(records, plain_cells(column), strict=True):
            record[name] = cell
    return records


def plain_cells(column: Column) -> list[Label | None]:
    """As JSON can hold them."""
    return list(map(_simple, as_list(column)))


def _written(feature: Feature, value: float) -> Label | None:
    if feature.unit not in _WRITTEN_UNITS or value != value:
        return cell_of(feature, value)
    factor, unit = _WRITTEN_UNITS[feature.unit]
    # With four decimals or more, a point cannot be parting thousands.
    return np.format_float_positional(value * factor, precision=16, min_digits=4) + unit


def _simple(cell: Any) -> Label | None:
    is_json = type(cell) in (str, float, bool) or (type(cell) is int and abs(cell) < 2**63)
    return cell if is_json else spell(cell)
