"""How a metric improved while it was learned (Zou et al., Fig. 3).

A fit keeps only a few copies of its metric. They are scored later, when someone asks, so that
recording costs the fit next to nothing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints, sample
from engine._compute.memo import remembered
from engine.model import Model
from engine.neighbors import Index
from engine.neighbors.margins import leave_one_out
from engine.spaces import Metric
from engine.spaces.space import Snapshot

_SAMPLE = 1000


@dataclass(frozen=True)
class HistoryStep:
    """The errors are 1-NN's: leave-one-out, and on held-out rows. Each figure is of 1,000 rows
    at most."""

    step: int
    seconds: float
    objective: float
    mean_margin: float | None
    train_error: float | None
    holdout_error: float | None


@dataclass(frozen=True)
class HistoryReport:
    """Sampled steps of the fit that left the held-out rows aside, and why it ended."""

    steps: list[HistoryStep]
    stopped: str

    @classmethod
    def of(cls, model: Model) -> Self:
        model.task.require("history", "The history of margins and 1-NN errors")
        return cls(_steps(model), [*model.scored, model.predictor][0].fit.space.stopped)


@remembered
def _steps(model: Model) -> list[HistoryStep]:
    traced, trials, steps = [*model.scored, model.predictor][0], model.holdout.trials, []
    held, space = trials[0].held if trials else traced.data, traced.fit.space
    held = held.take(sample(len(held), _SAMPLE if trials else 0))
    for snapshot in space.snapshots:
        metric = Metric(snapshot.factor.astype(np.float64)).after(space.axes)
        index, points = traced.under(metric).index, space.embed(held.values, metric)
        steps.append(_score(snapshot, index, points, held.target.codes))
    return steps


def _score(snapshot: Snapshot, index: Index, held_points: Floats, held_labels: Ints) -> HistoryStep:
    margins = leave_one_out(index, sample(len(index.points), _SAMPLE))
    tied = margins.miss_distances == margins.hit_distances
    wrong = np.where(tied, margins.nearmisses < margins.nearhits, margins.values < 0)
    scored = ~np.isnan(margins.values)
    guesses = index.labels[index.nearest(held_points).rows[:, 0]]
    return HistoryStep(
        snapshot.step,
        snapshot.seconds,
        snapshot.objective,
        mean_margin=_mean(margins.known),
        train_error=_mean(wrong[scored]),
        holdout_error=_mean(guesses != held_labels),
    )


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None
