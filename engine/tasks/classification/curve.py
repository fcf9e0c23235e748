"""What each threshold would do to the held-out rows, and which one costs least."""

from dataclasses import dataclass
from typing import Annotated, Self, cast

import numpy as np
from pydantic import Field, model_validator
from sklearn.metrics import precision_recall_curve

from engine._compute.arrays import Floats, Ints
from engine.errors import InvalidOption
from engine.inference.overrides import held_out, positive_under
from engine.model import Model
from engine.model.options import CostOptions
from engine.options import Options
from engine.tables import Label
from engine.tasks.classification.assessment import ClassAssessment

_MOST_POINTS = 200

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
    """Costs are for one row. `cost` is a little hopeful, since the same rows chose the threshold.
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
        best = _best(table, float(found.mean()), options)
        return cls(model.classes[positive], len(found), points, best, _coverage(said))


def _best(table: Floats, prevalence: float, options: CurveOptions) -> BestThreshold | None:
    if options.cost_fp is None or options.cost_fn is None:
        return None
    table = np.vstack([table, [1, 1, 0, 0]]) if table[-1, 0] < 1 else table  # to flag nothing
    _, precision, recall, flagged = table.T
    costs = options.cost_fp * flagged * (1 - precision) + options.cost_fn * prevalence * (
        1 - recall
    )
    blind = min(options.cost_fp * (1 - prevalence), options.cost_fn * prevalence)
    return BestThreshold(*[*table[costs.argmin()].tolist(), float(costs.min()), blind])


def _coverage(said: ClassAssessment) -> list[CoveragePoint]:
    levels, places = np.unique(said.confidence, return_inverse=True)
    rows, errors = (np.bincount(places, w)[::-1].cumsum()[::-1] for w in (None, said.wrong))
    table = np.column_stack([levels, rows / rows[0], errors / rows])
    return [CoveragePoint(*row) for row in table[_spaced(len(table))].tolist()]


def _spaced(count: int) -> Ints:
    return np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(np.int64)
