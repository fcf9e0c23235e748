"""The distribution of a model's margins, and the rows that look mislabelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.model import Model
from engine.neighbors.distribution import Cdf, Distribution, Summary
from engine.reports.suspects import Suspect, suspects_of
from engine.tables import Label


@dataclass(frozen=True)
class ClassMargins:
    label: Label
    rows: int
    mean: float | None
    negative_fraction: float | None


@dataclass(frozen=True)
class MarginReport:
    """Leave-one-out margins. `baseline` is the Euclidean metric's, on the same rows."""

    rows: int
    summary: Summary
    cdf: Cdf
    per_class: list[ClassMargins]
    suspects: list[Suspect]
    suspect_count: int
    next: str | None
    baseline: Distribution

    @classmethod
    def of(
        cls, model: Model, suspects: int = 20, first: int = 0, fields: Sequence[str] = ()
    ) -> Self:
        model.task.require("suspects", "A margin")
        known, end = model.measurements.margins.known, first + suspects
        page, count = suspects_of(model, slice(first, end), [*fields])
        return cls(
            rows=len(known),
            summary=Summary.of(known),
            cdf=Cdf.of(known),
            per_class=_per_class(model),
            suspects=page,
            suspect_count=count,
            next=str(end) if first < end < count else None,
            baseline=Distribution.of(model.measurements.baseline.known),
        )


def margin_values(model: Model) -> list[float | None]:
    """One margin for each row sent: None for a row that has none."""
    values = np.full(model.predictor.data.rows_sent, np.nan)
    values[model.predictor.data.numbers[model.measurements.margins.rows]] = (
        model.measurements.margins.values
    )
    return [value if value == value else None for value in values.tolist()]


def _per_class(model: Model) -> list[ClassMargins]:
    margins, classes = model.measurements.margins, model.classes
    labels = model.predictor.data.target.codes[margins.rows[~np.isnan(margins.values)]]
    sizes, totals, negatives = (
        np.bincount(labels, weights, len(classes)).tolist()
        for weights in (None, margins.known, margins.known < 0)
    )
    return [
        ClassMargins(label, rows, total / rows if rows else None, below / rows if rows else None)
        for label, rows, total, below in zip(classes, sizes, totals, negatives, strict=True)
    ]
