"""What each threshold would do to the held-out rows, and which one costs least."""

from dataclasses import dataclass
from typing import Annotated, Self, cast

import numpy as np
from pydantic import Field, model_validator
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit
from sklearn.metrics import precision_recall_curve

from engine._compute.arrays import Bools, Floats, Ints
from engine.errors import InvalidOption
from engine.inference.overrides import held_out, positive_under
from engine.model import Model
from engine.model.options import CostOptions
from engine.options import Options
from engine.tables import Label
from engine.tasks.classification.assessment import ClassAssessment

_MOST_POINTS = 200
_PRIOR_SD = np.array([0.5, 0.2])  # of the error in the log-odds: its offset, and its log-slope

Cost = Annotated[float, Field(ge=0, le=1e100)]


class CurveOptions(Options):
    positive: Label | None = None
    """The class of interest. By default the one named in training, or else the rarest."""
    cost_fp: Cost | None = None
    """The cost of flagging a row that is not `positive`."""
    cost_fn: Cost | None = None
    """The cost of missing one that is."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise InvalidOption("Give both `cost_fp` and `cost_fn`, or neither.", option="cost_fp")
        return self


@dataclass(frozen=True)
class CurvePoint:
    """`flagged` is the share of rows whose probability of `positive` reaches `threshold`."""

    threshold: float
    precision: float
    recall: float
    flagged: float


@dataclass(frozen=True)
class BestThreshold(CurvePoint):
    """The threshold that should cost least on new rows. Costs are for one held-out row, and
    `baseline_cost` is that of flagging every row or none, whichever is lower."""

    cost: float
    baseline_cost: float


@dataclass(frozen=True)
class CoveragePoint:
    """The share of rows that are `answered` at this `min_probability`, and their error."""

    min_probability: float
    answered: float
    error: float


@dataclass(frozen=True)
class Curve:
    """From the held-out `rows`. Both lists rise, and have up to 200 points."""

    positive: Label
    rows: int
    points: list[CurvePoint]
    best: BestThreshold | None
    coverage: list[CoveragePoint]

    @classmethod
    def of(cls, model: Model, options: CurveOptions) -> Self:
        model.task.require("curve", "A curve of thresholds")
        positive = positive_under(model, CostOptions(positive=options.positive))
        said = cast(ClassAssessment, held_out(model, model.predictor.fit.rule))
        found, probabilities = said.against_the_rest(positive)
        if not found.any():
            raise InvalidOption(
                f"No held-out row is of the class {model.classes[positive]!r}. Name another in "
                "`positive`, or train again with `cv`, which holds out every row in turn.",
                option="positive",
            )
        precision, recall, thresholds = precision_recall_curve(found, probabilities)
        flagged = 1 - np.searchsorted(np.sort(probabilities), thresholds) / len(found)
        table = np.column_stack([thresholds, precision[:-1], recall[:-1], flagged])
        points = [CurvePoint(*row) for row in table[_spaced(len(table))].tolist()]
        best = _best(found, probabilities, options)
        return cls(model.classes[positive], len(found), points, best, _coverage(said))


def _best(found: Bools, probabilities: Floats, options: CurveOptions) -> BestThreshold | None:
    if options.cost_fp is None or options.cost_fn is None:
        return None
    threshold = _break_even(found, probabilities, options.cost_fp, options.cost_fn)
    flagged, prevalence = probabilities >= threshold, found.mean()
    costs = np.where(found, options.cost_fn * ~flagged, options.cost_fp * flagged)
    return BestThreshold(
        threshold=threshold,
        precision=float(found[flagged].mean()) if flagged.any() else 1.0,
        recall=float(flagged[found].mean()),
        flagged=float(flagged.mean()),
        cost=float(costs.mean()),
        baseline_cost=float(min(options.cost_fp * (1 - prevalence), options.cost_fn * prevalence)),
    )


def _break_even(found: Bools, probabilities: Floats, cost_fp: float, cost_fn: float) -> float:
    """The probability at which to flag a row costs as much as to pass it.

    If the probabilities are right, its odds are `cost_fp / cost_fn`. The held-out rows correct them
    by Platt's scaling, under a prior that they are right. The cheapest cut of those rows would
    instead follow the one or two that lie nearest to it.
    """
    log_odds, signs = logit(probabilities.clip(1e-6, 1 - 1e-6)), np.where(found, 1, -1)

    def loss(error: Floats) -> float:
        corrected = error[0] + np.exp(error[1]) * log_odds
        return float(np.sum((error / _PRIOR_SD) ** 2) / 2 - log_expit(signs * corrected).sum())

    offset, log_slope = minimize(loss, np.zeros(2), bounds=[(-20, 20), (-5, 5)]).x
    if_right = cost_fp / (cost_fp + cost_fn) if cost_fp + cost_fn else 0.5
    threshold = expit((logit(if_right) - offset) / np.exp(log_slope))
    # Whatever the rows say, the dearer mistake is never made the easier one.
    low, high = 0.5 if cost_fp > cost_fn else 0.0, 0.5 if cost_fn > cost_fp else 1.0
    return float(np.clip(threshold, low, high))


def _coverage(said: ClassAssessment) -> list[CoveragePoint]:
    levels, places = np.unique(said.confidence, return_inverse=True)
    rows, errors = (np.bincount(places, w)[::-1].cumsum()[::-1] for w in (None, said.wrong))
    table = np.column_stack([levels, rows / rows[0], errors / rows])
    return [CoveragePoint(*row) for row in table[_spaced(len(table))].tolist()]


def _spaced(count: int) -> Ints:
    return np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(np.int64)
