"""A model's metric, margins and bounds, in the form in which the service reports them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from engine.analysis.bounds import Theorem, clopper_pearson, theorem
from engine.analysis.history import HistoryStep
from engine.analysis.margins import Cdf, Distribution, Summary
from engine.model import Model
from engine.tables import Label

WIDEST_M = 1024


@dataclass(frozen=True)
class MetricReport:
    """A row x lies at z = L · ((x − offset) / scale). M = LᵀL, and is null above 1,024 features."""

    features: list[str]
    warp: None
    offset: list[float]
    scale: list[float]
    L: list[list[float]]
    M: list[list[float]] | None
    importance: dict[str, float]

    @classmethod
    def of(cls, model: Model) -> Self:
        space, names = model.space, [feature.name for feature in model.data.schema.features]
        spread = space.metric.diagonal * model.variances
        shares = spread / spread.sum() if spread.any() else space.metric.diagonal

        def by_row(matrix: Any) -> Any:  # rows stay arrays, which the service writes directly
            return list(np.ascontiguousarray(matrix))

        return cls(
            features=names,
            warp=None,
            offset=space.scaling.offset.tolist(),
            scale=space.scaling.scale.tolist(),
            L=by_row(space.metric.L),
            M=by_row(space.metric.M) if len(names) <= WIDEST_M else None,
            importance=dict(zip(names, shares.tolist(), strict=True)),
        )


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
    margin: float
    nearhit: int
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
        known, baseline = model.margins.known, model.baseline_margins
        return cls(
            rows=len(known),
            summary=Summary.of(known),
            cdf=Cdf.of(known),
            per_class=_per_class(model),
            suspects=_suspects(model, suspects),
            baseline=Distribution.of(baseline[~np.isnan(baseline)]),
        )


def margin_values(model: Model) -> list[float | None]:
    """One margin for each row sent: None for a row that has none."""
    values = np.full(model.data.rows_sent, np.nan)
    values[model.data.numbers[model.margins.rows]] = model.margins.values
    return [value if value == value else None for value in values.tolist()]


def _per_class(model: Model) -> list[ClassMargins]:
    margins, classes = model.margins, model.data.classes
    labels = model.data.labels[margins.rows[~np.isnan(margins.values)]]
    sizes, totals, negatives = (
        np.bincount(labels, weights, len(classes)).tolist()
        for weights in (None, margins.known, margins.known < 0)
    )
    return [
        ClassMargins(label, rows, total / rows if rows else None, below / rows if rows else None)
        for label, rows, total, below in zip(classes, sizes, totals, negatives, strict=True)
    ]


def _suspects(model: Model, limit: int) -> list[Suspect]:
    margins, data = model.margins, model.data
    worst = np.argsort(margins.values, kind="stable")[: min(limit, len(margins.known))]
    return [
        Suspect(
            row=int(data.numbers[margins.rows[at]]),
            id=None,
            label=data.classes[data.labels[margins.rows[at]]],
            margin=float(margins.values[at]),
            nearhit=int(data.numbers[margins.nearhits[at]]),
            nearmiss=int(data.numbers[margins.nearmisses[at]]),
            nearmiss_label=data.classes[data.labels[margins.nearmisses[at]]],
        )
        for at in worst
    ]


@dataclass(frozen=True)
class HistoryReport:
    """Sampled steps of the fit that left the held-out rows aside, and why it ended."""

    steps: list[HistoryStep]
    stopped: str

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model.history, model.scored.space.stopped)


@dataclass(frozen=True)
class HoldoutBound:
    """The exact binomial (Clopper–Pearson) bound from the held-out rows."""

    rows: int
    errors: int
    error: float
    upper: float
    guaranteed: bool


@dataclass(frozen=True)
class BoundReport:
    delta: float
    holdout: HoldoutBound | None
    theorem: Theorem
    notes: list[str]

    @classmethod
    def of(cls, model: Model, delta: float = 0.05, gamma: float | None = None) -> Self:
        holdout = None
        if (scores := model.outcome.evaluation) is not None:
            upper = clopper_pearson(scores.errors, scores.rows, delta)
            holdout = HoldoutBound(
                scores.rows, scores.errors, scores.error, upper, model.guaranteed
            )
        bound = theorem(model.margins.known, model.radius, model.space.metric.rank, delta, gamma)
        return cls(delta, holdout, bound, [*_holdout_notes(holdout, delta), *_theorem_notes(bound)])


def _holdout_notes(holdout: HoldoutBound | None, delta: float) -> list[str]:
    if holdout is None:
        return ["No rows were held out. Train with `holdout` above 0 to get a bound to act on."]
    claim = (
        f"Act on the hold-out bound: with {100 * (1 - delta):.6g}% confidence, the error is at "
        f"most {holdout.upper:.2%} on new rows that are drawn like the training rows."
    )
    if holdout.guaranteed:
        return [claim, "It is exact: the served model has never seen the held-out rows."]
    return [
        claim,
        "It was measured before the model was trained again on all rows, so it is approximate for "
        "the served model. Train with `refit: false` to make it exact.",
    ]


def _theorem_notes(bound: Theorem) -> list[str]:
    notes = [
        "Theorem 1 of Zou et al. is proved for two classes, 1-NN, and a metric fixed before seeing "
        "the data. It explains why larger margins help, and guarantees nothing about this model."
    ]
    if bound.vacuous:
        notes.append(
            "Here it is vacuous: it says only that the error is at most 1. At this γ it needs "
            f"about 10^{bound.log10_rows_needed:.0f} rows before it can say more."
        )
    return notes
