"""Scores for each value of one column, since a good total can hide a part that fails."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from engine._compute.arrays import Floats, Ints
from engine.tables import (
    COLUMN_TYPES,
    Conventions,
    Feature,
    FileOptions,
    Label,
    Labels,
    Refusals,
    Schema,
    Table,
    cell_of,
    feature_of,
    kind_of,
)
from engine.task import Task

_MOST_VALUES = 50  # each with a segment of its own. The rarer ones share one
_FEW_LEVELS, _RANGES = 12, 5


class SegmentClass(TypedDict):
    label: Label
    rows: int
    precision: float | None
    recall: float | None


class Segment(TypedDict, total=False):
    """`value` is null for the blanks. A range of a quantity has its `low` and `high`, and the
    segment of the rarest values says how many `others` it has. Classes have an `error`, with the
    `precision` and `recall` of any positive class. Numbers have an `rmse`, a `mae`, and a `bias`,
    which is above 0 where the predictions are too high."""

    value: Label | None
    low: Label | None
    high: Label | None
    others: int
    rows: int
    error: float
    precision: float | None
    recall: float | None
    per_class: list[SegmentClass]
    rmse: float
    mae: float
    bias: float


@dataclass(frozen=True, eq=False)
class Segmentation:
    codes: Ints  # for each row of the table, its place in `headings`, or -1 for a blank
    headings: list[Segment]

    @classmethod
    def of(cls, table: Table, options: FileOptions, schema: Schema, column: str | int) -> Self:
        """By any column of the table, whether or not the model reads it."""
        if table.names is None and "y" in table.beside and column == schema.label:
            table, column = Table([table.beside["y"]], table.rows, [schema.label]), 0
        elif table.names is None and column in schema.names:
            column = schema.position_in(table, column)
        position = table.position(column, "by")
        conventions = Conventions(table, options, schema.format, Refusals(skip=True))
        feature = _feature_at(conventions, schema, position)
        if feature.type not in ("number", "boolean", "date"):
            return cls._of_categories(conventions, position, feature)
        cells = COLUMN_TYPES[feature.type].read(conventions, position, feature)
        values = cells if isinstance(cells, np.ndarray) else cells.quantity()
        return cls._of_quantities(values, feature)

    @classmethod
    def _of_categories(cls, conventions: Conventions, position: int, feature: Feature) -> Self:
        """The commonest first."""
        encoded = conventions.categories(position)
        written = encoded.dictionary.to_pylist()
        known = zip(written, feature.codes(written), strict=True)
        spelled = np.array(
            [name if at < 0 else feature.categories[at] for name, at in known], object
        )
        names, places = np.unique(spelled, return_inverse=True)
        codes = np.append(places, -1)[encoded.indices.fill_null(-1).to_numpy()]
        order = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(names)), kind="stable")
        headings = [Segment(value=name) for name in names[order[:_MOST_VALUES]]]
        headings.append(Segment(value="(others)", others=len(names) - _MOST_VALUES))
        return cls(np.append(order.argsort().clip(max=_MOST_VALUES), -1)[codes], headings)

    @classmethod
    def _of_quantities(cls, values: Floats, feature: Feature) -> Self:
        """In order. Many values are cut into ranges of about as many rows each."""
        known = values[~np.isnan(values)]
        levels = highs = np.unique(known)
        if len(levels) > _FEW_LEVELS:
            shares = np.arange(1, _RANGES + 1) / _RANGES
            highs = np.unique(np.quantile(known, shares, method="inverted_cdf"))
        lows = levels[np.searchsorted(levels, [-np.inf, *highs][: len(highs)], "right")]
        headings = [_range(feature, *ends) for ends in zip(lows, highs, strict=True)]
        return cls(np.where(np.isnan(values), -1, np.searchsorted(highs, values)), headings)

    def scores(
        self, task: Task, rows: Ints, y: Labels, predicted: NDArray[Any], positive: int | None
    ) -> list[Segment]:
        """Of those rows of the table, whose labels and predictions these are."""
        codes, segments = self.codes[rows], []
        for code, heading in [*enumerate(self.headings), (-1, Segment(value=None))]:
            if len(own := np.flatnonzero(codes == code)):
                figures = task.segment_scores(y.take(own), predicted[own], positive)
                segments.append(heading | Segment(rows=len(own)) | figures)
        return segments


def _feature_at(conventions: Conventions, schema: Schema, position: int) -> Feature:
    table = conventions.table
    for feature, at in zip(schema.features, table.find(schema.names), strict=True):
        if at == position and table.names is not None:
            return feature
    kind = kind_of(conventions, position)
    return feature_of(conventions, position, "category" if kind == "empty" else kind)


def _range(feature: Feature, least: float, greatest: float) -> Segment:
    low, high = cell_of(feature, float(least)), cell_of(feature, float(greatest))
    if low == high:
        return Segment(value=low)
    shown = (f"{end:.6g}" if isinstance(end, float) else str(end) for end in (low, high))
    return Segment(value=" to ".join(shown), low=low, high=high)
