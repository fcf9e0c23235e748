"""Which of a model's rows pass a filter. Its values are read as that column's cells would be."""

import operator
import reprlib
from typing import Any

import numpy as np
from pydantic import Field

from engine._compute.arrays import Bools, Floats
from engine._compute.memo import remembered
from engine.errors import AmbiguousFile, InvalidData, InvalidOption
from engine.inference.fields import check_stored, field_reader
from engine.model import Predictor
from engine.options import Options
from engine.tables import (
    COLUMN_TYPES,
    UNSEEN,
    Conventions,
    Dataset,
    Feature,
    FileOptions,
    Label,
    Table,
    feature_of,
    kind_of,
)

_ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


class Condition(Options):
    """All that are given must hold. A blank is null, and is neither above nor below anything."""

    among: list[Label | None] | None = Field(None, alias="in")
    not_in: list[Label | None] | None = None
    gt: float | str | None = None
    gte: float | str | None = None
    lt: float | str | None = None
    lte: float | str | None = None


Where = dict[str, Condition | Label | None]


def passing(predictor: Predictor, where: Where) -> Bools:
    passes = np.ones(len(predictor.data), bool)
    for name, wanted in where.items():
        check_stored(predictor.data, name, "where")
        feature, column = _column(predictor, name)
        condition = (
            wanted if isinstance(wanted, Condition) else Condition.model_validate({"in": [wanted]})
        )
        for key, given in condition.model_dump(exclude_none=True).items():
            if key not in _ORDERS:
                values = _read(predictor.data, feature, given)
                found = np.isin(column, values)
                found |= np.isnan(values).any() and np.isnan(column)
                passes &= found if key == "among" else ~found
            elif feature.type in ("number", "date"):
                passes &= _ORDERS[key](column, _read(predictor.data, feature, [given])[0])
            else:
                raise InvalidOption(
                    f"In `where`, {name!r} has no order for `{key}`. Use `in`.", option="where"
                )
    return passes


@remembered
def _column(predictor: Predictor, name: str) -> tuple[Feature, Floats]:
    data, schema = predictor.data, predictor.data.schema
    if (
        name in schema.names
        and (feature := schema.features[schema.names.index(name)]).type != "text"
    ):
        return feature, np.ascontiguousarray(data.values.dense[:, schema.names.index(name)])
    if name == schema.label:
        cells: list[Any] = data.target.labels_at(np.arange(len(data)))
    else:
        read = field_reader(data, [name])
        cells = [(read(row) or {})[name] for row in range(len(data))]
    conventions = _conventions(data, name, cells)
    kind = kind_of(conventions, 0)
    feature = feature_of(
        conventions, 0, kind if kind in ("number", "boolean", "date") else "category"
    )
    return feature, np.asarray(COLUMN_TYPES[feature.type].read(conventions, 0, feature))


def _read(data: Dataset, feature: Feature, cells: list[Any]) -> Floats:
    refusal = InvalidOption(
        f"In `where`, {feature.name!r} is a {feature.type}, and {reprlib.repr(cells)} is not.",
        option="where",
    )
    try:
        conventions = _conventions(data, feature.name, cells)
        values = np.asarray(COLUMN_TYPES[feature.type].read(conventions, 0, feature))
    except (InvalidData, AmbiguousFile):
        raise refusal from None
    for cell, value in zip(cells, values, strict=True):
        if (feature.type == "number" and isinstance(cell, bool)) or (
            feature.type == "category" and value == UNSEEN and not isinstance(cell, str)
        ):
            raise refusal
    return values


def _conventions(data: Dataset, name: str, cells: list[Any]) -> Conventions:
    return Conventions(Table([cells], len(cells), [name]), FileOptions(), data.schema.format)
