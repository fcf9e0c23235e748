"""Which of a model's rows pass a filter. Its values are read as that column's cells would be."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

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
    ZonedTimes,
    feature_of,
    kind_of,
    period_end,
)

_ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_EXACT = 2**53  # from here on, whole numbers share their floats


class Condition(Options):
    """All that are given must hold. A blank is null, and is neither above nor below anything."""

    among: list[Label | None] | None = Field(None, alias="in")
    not_in: list[Label | None] | None = None
    gt: int | float | str | None = None
    gte: int | float | str | None = None
    lt: int | float | str | None = None
    lte: int | float | str | None = None


Where = dict[str, Condition | list[Condition] | Label | None]


class _Span(NamedTuple):
    """What a filter's value stands for: a whole day or month, or else itself alone."""

    start: float
    end: float  # the first value after it
    is_local: bool = False  # whether it is on each row's own clock
    whole: int | None = None  # a number that has too many digits for `start`


@dataclass(frozen=True, eq=False)
class _Column:
    feature: Feature
    values: Floats
    local: Floats  # the same, but for times that have zones
    cell: Callable[[int], Any]  # a row's, as it was sent

    def sides(self, span: _Span) -> Floats:
        """For each row, -1 below the span, 0 in it, 1 above it, or NaN for a blank."""
        values = self.local if span.is_local else self.values
        sides = np.where(np.isnan(values), np.nan, (values >= span.end) * 1 - (values < span.start))
        if span.whole is not None:
            for row in np.flatnonzero(sides == 0).tolist():
                if (whole := _whole(self.cell(row))) is not None:
                    sides[row] = (whole > span.whole) - (whole < span.whole)
        return sides

    def among(self, spans: list[_Span]) -> Bools:
        found = np.isnan(self.values) & any(np.isnan(span.start) for span in spans)
        for values, is_local in (self.values, False), (self.local, True):
            own = [s for s in spans if s.is_local == is_local and s.whole is None]
            if own:  # a value is in a span if more of them have begun than have ended
                begun = np.searchsorted(np.sort([s.start for s in own]), values, "right")
                found |= begun > np.searchsorted(np.sort([s.end for s in own]), values, "right")
        wholes = {span.whole for span in spans if span.whole is not None}
        for row in np.flatnonzero(np.isin(self.values, list(map(float, wholes)))).tolist():
            found[row] |= (whole := _whole(self.cell(row))) is None or whole in wholes
        return found


def passing(predictor: Predictor, where: Where) -> Bools:
    passes = np.ones(len(predictor.data), bool)
    for name, wanted in where.items():
        check_stored(predictor.data, name, "where")
        column = _column(predictor, name)
        for key, given in _tests(wanted):
            if key not in _ORDERS:
                found = column.among(_spans(predictor.data, column.feature, given))
                passes &= found if key == "among" else ~found
            elif column.feature.type in ("number", "date"):
                (span,) = _spans(predictor.data, column.feature, [given])
                passes &= _ORDERS[key](column.sides(span), 0) & ~np.isnan(span.start)
            else:
                raise InvalidOption(
                    f"In `where`, {name!r} has no order for `{key}`. Use `in`.", option="where"
                )
    return passes


def _tests(wanted: Condition | list[Condition] | Label | None) -> list[tuple[str, Any]]:
    if isinstance(wanted, list):
        return [test for each in wanted for test in _tests(each)]
    if isinstance(wanted, Condition):
        return [*wanted.model_dump(exclude_none=True).items()]
    return [("among", [wanted])]


@remembered
def _column(predictor: Predictor, name: str) -> _Column:
    data, schema = predictor.data, predictor.data.schema
    read = field_reader(data, [name])

    def cell(row: int) -> Any:
        return (read(row) or {})[name]

    if name in schema.names and (at := schema.names.index(name)) not in schema.texts:
        values = np.ascontiguousarray(data.values.dense[:, at])
        local = data.values.as_written(np.array([at]))[:, 0] if at in data.values.blocks else values
        return _Column(feature=schema.features[at], values=values, local=local, cell=cell)
    if name == schema.label:
        cells: list[Any] = data.target.labels_at(np.arange(len(data)))
    else:
        cells = [cell(row) for row in range(len(data))]
    conventions = _conventions(data, name, cells)
    kind = kind_of(conventions, 0)
    feature = feature_of(
        conventions, 0, kind if kind in ("number", "boolean", "date") else "category"
    )
    values, local = _read(conventions, feature)
    return _Column(feature=feature, values=values, local=local, cell=cell)


def _spans(data: Dataset, feature: Feature, cells: list[Any]) -> list[_Span]:
    conventions = _conventions(data, feature.name, cells)
    try:
        values, local = _read(conventions, feature)
    except AmbiguousFile as error:
        way_out = "as 2021-04-03" if feature.type == "date" else "as a JSON number, with no quotes"
        finding = f"In `where`, for {feature.name!r}, {error.finding} Write it {way_out}."
        raise InvalidOption(finding, option="where") from None
    except InvalidData as error:
        finding = f"In `where`, for {feature.name!r}, {error.finding}"
        raise InvalidOption(finding, option="where") from None
    spans = []
    for cell, value, written in zip(cells, values.tolist(), local.tolist(), strict=True):
        if (feature.type == "number" and isinstance(cell, bool)) or (
            feature.type == "category" and value == UNSEEN and not isinstance(cell, str)
        ):
            finding = f"In `where`, {feature.name!r} is a {feature.type}, and {cell!r} is not."
            raise InvalidOption(finding, option="where")
        span = _Span(start=value, end=math.nextafter(value, math.inf))
        if feature.type == "date" and not math.isnan(value):
            if (end := period_end(cell, written, feature, conventions.pattern)) is not None:
                span = _Span(start=written, end=end, is_local=True)
        elif _EXACT <= abs(value) < math.inf:
            span = span._replace(whole=_whole(cell))
        spans.append(span)
    return spans


def _read(conventions: Conventions, feature: Feature) -> tuple[Floats, Floats]:
    """The values, and the same with each time on its own clock."""
    cells = COLUMN_TYPES[feature.type].read(conventions, 0, feature)
    if isinstance(cells, ZonedTimes):
        return cells.instants, cells.local
    return np.asarray(cells), np.asarray(cells)


def _whole(cell: Any) -> int | None:
    """None for a float, whose last digits are already lost."""
    return int(cell) if re.fullmatch(r"\s*[-+]?[0-9]{1,400}\s*", str(cell)) else None


def _conventions(data: Dataset, name: str, cells: list[Any]) -> Conventions:
    return Conventions(Table([cells], len(cells), [name]), FileOptions(), data.schema.format)
