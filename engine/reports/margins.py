"""The distribution of a model's margins, and the rows that look mislabelled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.model import Model
from engine.neighbors.distribution import Cdf, Distribution, Summary
from engine.tables import Label


@dataclass(frozen=True)
class ClassMargins:
    label: Label
    rows: int
    mean: float | None
    negative_fraction: float | None


@dataclass(frozen=True)
class Suspect:
    row: int
    id: Label | None
    label: Label
    margin: float | None
    doubt: float
    nearhit: int | None
    nearmiss: int
    nearmiss_label: Label


@dataclass(frozen=True)
class MarginReport:
    """Leave-one-out margins. `baseline` is the Euclidean metric's, on the same rows."""

    rows: int
    summary: Summary
    cdf: Cdf
    per_class: list[ClassMargins]
    suspects: list[Suspect]
    baseline: Distribution

    @classmethod
    def of(cls, model: Model, suspects: int = 20) -> Self:
        known = model.measurements.margins.known
        return cls(
            rows=len(known),
            summary=Summary.of(known),
            cdf=Cdf.of(known),
            per_class=_per_class(model),
            suspects=_suspects(model, suspects),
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


def _suspects(model: Model, limit: int) -> list[Suspect]:
    margins, data = model.measurements.margins, model.predictor.data
    # A twin with another label is certain evidence against one of the two, even a row that is
    # alone in its class.
    twinned = margins.miss_distances == 0
    doubts = np.nan_to_num(model.measurements.doubts[margins.rows], nan=1)
    conflicts = twinned & ((margins.hit_distances > 0) | (doubts > 0))
    order = np.lexsort((margins.rows, margins.values, -(doubts + 2 * conflicts)))
    worst = order[(twinned | ~np.isnan(margins.values))[order]][:limit]

    def suspect(at: int) -> Suspect:
        row, hit, miss = margins.rows[at], margins.nearhits[at], margins.nearmisses[at]
        return Suspect(
            row=int(data.numbers[row]),
            id=data.id_of(data.numbers[row]),
            label=data.target.labels[data.target.codes[row]],
            margin=float(margins.values[at]) if hit >= 0 else None,
            doubt=float(doubts[at]),
            nearhit=int(data.numbers[hit]) if hit >= 0 else None,
            nearmiss=int(data.numbers[miss]),
            nearmiss_label=data.target.labels[data.target.codes[miss]],
        )

    return list(map(suspect, worst))
