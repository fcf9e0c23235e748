"""A model's metric, margins and bounds, in the form in which the service reports them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from engine.analysis.bounds import Theorem, clopper_pearson, theorem
from engine.analysis.history import HistoryStep
from engine.analysis.margins import Cdf, Distribution, Summary
from engine.model import Model
from engine.splits import one_per_group
from engine.tables import Label
from engine.tables.labels import find_labels
from engine.trust import scored_rows

WIDEST_M = 1024


@dataclass(frozen=True)
class MetricReport:
    """A row x lies at z = L · ((warp(x) − offset) / scale). M = LᵀL; null above 1,024 features."""

    features: list[str]
    warp: list[dict[str, list[float]]] | None
    offset: list[float]
    scale: list[float]
    L: list[list[float]]
    M: list[list[float]] | None
    importance: dict[str, float]

    @classmethod
    def of(cls, model: Model) -> Self:
        space, schema = model.fit.space, model.data.schema
        names = space.encoder.names(schema)
        spread = space.metric.diagonal * model.measured.variances
        shares = spread / spread.sum() if spread.any() else space.metric.diagonal

        def by_row(matrix: Any) -> Any:  # rows stay arrays, which the service writes directly
            return list(np.ascontiguousarray(matrix))

        return cls(
            features=names,
            warp=space.scaling.warp.knots() if space.scaling.warp else None,
            offset=space.scaling.offset.tolist(),
            scale=space.scaling.scale.tolist(),
            L=by_row(space.metric.L),
            M=by_row(space.metric.M) if len(names) <= WIDEST_M else None,
            importance=dict(
                zip(schema.names, np.bincount(space.encoder.sources, shares).tolist(), strict=True)
            ),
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
        known = model.measured.margins.known
        return cls(
            rows=len(known),
            summary=Summary.of(known),
            cdf=Cdf.of(known),
            per_class=_per_class(model),
            suspects=_suspects(model, suspects),
            baseline=Distribution.of(model.measured.baseline.known),
        )


def margin_values(model: Model) -> list[float | None]:
    """One margin for each row sent: None for a row that has none."""
    values = np.full(model.data.rows_sent, np.nan)
    values[model.data.numbers[model.measured.margins.rows]] = model.measured.margins.values
    return [value if value == value else None for value in values.tolist()]


def _per_class(model: Model) -> list[ClassMargins]:
    margins, classes = model.measured.margins, model.data.classes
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
    margins, data = model.measured.margins, model.data
    # A twin with another label is certain evidence against one of the two, even a row that is
    # alone in its class.
    twinned = margins.miss_distances == 0
    doubts = np.nan_to_num(model.measured.doubts[margins.rows], nan=1)
    conflicts = twinned & ((margins.hit_distances > 0) | (doubts > 0))
    order = np.lexsort((margins.rows, margins.values, -(doubts + 2 * conflicts)))
    worst = order[(twinned | ~np.isnan(margins.values))[order]][:limit]

    def suspect(at: int) -> Suspect:
        row, hit, miss = margins.rows[at], margins.nearhits[at], margins.nearmisses[at]
        return Suspect(
            row=int(data.numbers[row]),
            id=data.id_of(data.numbers[row]),
            label=data.classes[data.labels[row]],
            margin=float(margins.values[at]) if hit >= 0 else None,
            doubt=float(doubts[at]),
            nearhit=int(data.numbers[hit]) if hit >= 0 else None,
            nearmiss=int(data.numbers[miss]),
            nearmiss_label=data.classes[data.labels[miss]],
        )

    return list(map(suspect, worst))


@dataclass(frozen=True)
class RowSummary:
    row: int
    id: Label | None
    label: Label
    group: Label | None


@dataclass(frozen=True)
class RowPage:
    """Rows in the order of their numbers. `next` is the cursor of the page that follows."""

    rows: list[RowSummary]
    next: str | None

    @classmethod
    def of(cls, model: Model, first: int, limit: int, label: str | None, name: str | None) -> Self:
        data = model.roster
        wanted = data.numbers >= first
        if label is not None:
            wanted &= data.labels == find_labels([label], data.classes)[0]
        if name is not None:
            wanted &= data.ids is not None and data.ids.matching([name])[data.numbers] >= 0
        found, groups = np.flatnonzero(wanted)[: limit + 1], data.group_names
        columns = data.numbers[found].tolist(), data.labels[found]
        rows = [
            RowSummary(row, data.id_of(row), data.classes[code], groups[row] if groups else None)
            for row, code in zip(*columns, strict=True)
        ]
        return cls(rows[:limit], str(rows[limit].row) if rows[limit:] else None)


@dataclass(frozen=True)
class HistoryReport:
    """Sampled steps of the fit that left the held-out rows aside, and why it ended."""

    steps: list[HistoryStep]
    stopped: str

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model.history, model.traced.fit.space.stopped)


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
        # The folds of `cv` are not independent, so they give no bound.
        if len(model.trials) == 1 and not model.revised:
            (trial,) = model.trials
            wrong = trial.wrong[one_per_group(trial.held.groups[scored_rows(trial.held)])]
            rows, errors = len(wrong), int(wrong.sum())
            upper = clopper_pearson(errors, rows, delta)
            holdout = HoldoutBound(rows, errors, errors / rows, upper, model.trust.guaranteed)
        bound = theorem(
            model.measured.margins.known,
            model.measured.radius,
            model.fit.space.metric.rank,
            delta,
            gamma,
        )
        return cls(delta, holdout, bound, [*_holdout_notes(holdout, delta), *_theorem_notes(bound)])


def _holdout_notes(holdout: HoldoutBound | None, delta: float) -> list[str]:
    if holdout is None:
        return [
            "These rows were not scored on a hold-out. For a bound to act on, train or `relearn` "
            "with `holdout` above 0 and no `cv`, or send rows of your own to `/evaluate`."
        ]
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
