"""Scores for each value of one column, since a good total can hide a part that fails."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from engine._compute.arrays import Floats, Ints
from engine.errors import InvalidOption
from engine.inference.fields import check_stored, field_reader
from engine.tables import (
    COLUMN_TYPES,
    Conventions,
    Dataset,
    Feature,
    FileOptions,
    Label,
    Labels,
    Refusals,
    Schema,
    Table,
    cell_of,
    feature_of,
    from_records,
    kind_of,
)
from engine.task import Task

_MOST_VALUES = 50  # each with a segment of its own. The rarer ones share one
_FEW_LEVELS, _RANGES = 12, 5
_FEWEST_QUOTED = 5  # rows that must share a value, where no row may be quoted
_QUANTITIES = "number", "boolean", "date"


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
        if feature.type in _QUANTITIES:
            return cls._of_quantities(_quantities(conventions, position, feature), feature)
        return cls._of_categories(conventions, position, feature)

    @classmethod
    def discreet(cls, rows: Dataset, column: str) -> Self:
        """By a column that a model stores, and quoting no row: ranges end at round numbers, and
        rare values are pooled."""
        schema = rows.schema
        check_stored(rows, column, "by")
        at = schema.names.index(column) if column in schema.names else None
        if at is not None and schema.features[at].type in _QUANTITIES:
            return cls._of_round_ranges(rows.values.dense[:, at], schema.features[at])
        if column in (schema.id_column, schema.group_column) or at in rows.values.blocks:
            raise InvalidOption(
                f"`by` names {column[:100]!r}, whose values would tell which rows they are.",
                option="by",
            )
        read = field_reader(rows, [column])
        table = from_records([read(row) for row in range(len(rows))])
        conventions = Conventions(table, FileOptions(), schema.format, Refusals(skip=True))
        feature = _feature_at(conventions, schema, 0)
        if feature.type in _QUANTITIES:
            return cls._of_round_ranges(_quantities(conventions, 0, feature), feature)
        return cls._of_categories(conventions, 0, feature, fewest=_FEWEST_QUOTED)

    @classmethod
    def _of_round_ranges(cls, values: Floats, feature: Feature) -> Self:
        known = values[~np.isnan(values)]
        levels, counts = np.unique(known, return_counts=True)
        if len(levels) <= _FEW_LEVELS and (counts >= _FEWEST_QUOTED).all():
            return cls._of_quantities(values, feature)
        cuts = np.quantile(known, np.arange(1, _RANGES) / _RANGES)
        step = np.ptp(cuts) or np.abs(cuts).max() or 1
        digits = 1 - math.floor(math.log10(step))
        is_whole = feature.type == "date" or (levels % 1 == 0).all()
        cuts = np.unique(cuts.round(min(digits, 0) if is_whole else digits))
        ends = [cell_of(feature, float(cut)) for cut in cuts]
        between = (f"{low} to under {high}" for low, high in pairwise(ends))
        names = [f"under {ends[0]}", *between, f"{ends[-1]} and over"]
        codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, "right"))
        return cls(codes, [Segment(value=name) for name in names])

    @classmethod
    def _of_categories(
        cls, conventions: Conventions, position: int, feature: Feature, fewest: int = 1
    ) -> Self:
        """The commonest first."""
        encoded = conventions.categories(position)
        written = encoded.dictionary.to_pylist()
        known = zip(written, feature.codes(written), strict=True)
        spelled = np.array(
            [name if at < 0 else feature.categories[at] for name, at in known], object
        )
        names, places = np.unique(spelled, return_inverse=True)
        codes = np.append(places, -1)[encoded.indices.fill_null(-1).to_numpy()]
        counts = np.bincount(codes[codes >= 0], minlength=len(names))
        order, named = np.argsort(-counts, kind="stable"), int(np.sum(counts >= fewest))
        named = min(named, _MOST_VALUES)
        headings = [Segment(value=name) for name in names[order[:named]]]
        headings.append(Segment(value="(others)", others=len(names) - named))
        return cls(np.append(order.argsort().clip(max=named), -1)[codes], headings)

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


def _quantities(conventions: Conventions, position: int, feature: Feature) -> Floats:
    cells = COLUMN_TYPES[feature.type].read(conventions, position, feature)
    return cells if isinstance(cells, np.ndarray) else cells.quantity()


def _range(feature: Feature, least: float, greatest: float) -> Segment:
    low, high = cell_of(feature, float(least)), cell_of(feature, float(greatest))
    if low == high:
        return Segment(value=low)
    shown = (f"{end:.6g}" if isinstance(end, float) else str(end) for end in (low, high))
    return Segment(value=" to ".join(shown), low=low, high=high)
