"""Bounds on the error on unseen rows, and what each promises."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.model import Model
from engine.model.holdout import Holdout, clopper_pearson, independent_rows
from engine.tasks.classification.theorem import Theorem, theorem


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
        model.task.require("bound", "A bound on the share of wrong labels")
        holdout = _holdout_bound(model.holdout, delta)
        bound = theorem(
            model.measurements.margins.known,
            model.measurements.radius,
            model.space.metric.rank,
            delta,
            gamma,
        )
        notes = [*_holdout_notes(model.holdout, holdout, delta), *_theorem_notes(bound)]
        return cls(delta, holdout, bound, notes)


def _holdout_bound(holdout: Holdout, delta: float) -> HoldoutBound | None:
    if len(holdout.trials) != 1 or holdout.revised:  # the folds of `cv` are not independent
        return None
    (trial,) = holdout.trials
    groups = trial.scored.groups
    if holdout.copies:  # each counts once, however often it was sent
        wrong = trial.wrong[np.unique(groups, return_index=True)[1]]
    else:
        wrong = trial.wrong[independent_rows(groups, holdout.largest_group)]
    rows, errors = len(wrong), int(wrong.sum())
    error, upper = np.mean(wrong if rows else trial.wrong), clopper_pearson(errors, rows, delta)
    return HoldoutBound(rows, errors, float(error), upper, holdout.guaranteed)


def _holdout_notes(holdout: Holdout, bound: HoldoutBound | None, delta: float) -> Iterator[str]:
    if bound is None:
        yield (
            "These rows were not scored on a hold-out. For a bound to act on, train or `relearn` "
            "with `holdout` above 0 and no `cv`, or send rows of your own to `/evaluate`."
        )
        return
    yield (
        f"Act on the hold-out bound: with {100 * (1 - delta):.6g}% confidence, the error is at "
        f"most {bound.upper:.2%} on new rows that are drawn like the training rows."
    )
    if holdout.forward:
        yield (
            "It is not exact: it was measured on the table's latest rows, and rows that come later "
            "still may differ from those in any way."
        )
    elif holdout.copies:
        yield (
            "It is not exact: the table repeats rows or ids. Each was held out together with its "
            "copies, so the bound is for rows that are really new. Remove the copies to be sure."
        )
    elif not holdout.random:
        yield (
            "It is not exact: a class was too rare, or the groups too uneven, for the held-out "
            "rows to be drawn purely at random. Train again, with more rows of the rare classes."
        )
    elif holdout.guaranteed:
        yield "It is exact: the served model has never seen the held-out rows."
    else:
        yield (
            "It was measured before the model was trained again on all rows, so it is approximate "
            "for the served model. Turn `refit` off to make it exact."
        )
    if holdout.largest_group > 1 and not holdout.copies:
        yield (
            f"A group's rows are not independent, so it rests on {bound.rows:,} rows, each from "
            "another group, with larger groups more often drawn. It assumes that no new group is "
            f"larger than the table's largest, of {holdout.largest_group:,} rows."
        )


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
