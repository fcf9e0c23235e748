"""How a metric improved while it was learned (Zou et al., Fig. 3).

A fit keeps only a few copies of its metric. They are scored later, when someone asks, so that
recording costs the fit next to nothing.
"""

import time
from dataclasses import dataclass

import numpy as np

from engine.analysis.margins import leave_one_out
from engine.arrays import Floats, Ints, Singles
from engine.learners.base import Step
from engine.neighbors import Index

_MOST_SNAPSHOTS = 40
_MOST_VALUES = 2**21  # in all the snapshots together
_MOST_ROWS_INDEXED = 2_000_000  # by the scoring of all the snapshots together
SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Snapshot:
    step: int
    seconds: float
    objective: float
    factor: Singles


class Recorder:
    """Keeps evenly spaced steps, and the last, without knowing how many will come."""

    def __init__(self, rows: int, width: int) -> None:
        affordable = min(_MOST_VALUES // width**2, _MOST_ROWS_INDEXED // rows)
        self._room = min(_MOST_SNAPSHOTS, max(2, affordable))
        self._started, self._stride, self._steps = time.perf_counter(), 1, 0
        self.snapshots: list[Snapshot] = []

    def record(self, step: Step) -> None:
        kept = self.snapshots
        while len(kept := [s for s in kept if s.step % self._stride == 0]) >= self._room:
            self._stride *= 2
        factor = (step.factor / np.linalg.norm(step.factor)).astype(np.float32)
        seconds = time.perf_counter() - self._started
        self.snapshots = [*kept, Snapshot(self._steps, seconds, float(step.objective), factor)]
        self._steps += 1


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


def score(
    snapshot: Snapshot, index: Index, rows: Ints, held_points: Floats, held_labels: Ints
) -> HistoryStep:
    margins = leave_one_out(index, rows)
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
