"""Running a recipe's learners, within their time, and keeping a few of their steps."""

import time
from dataclasses import replace

import numpy as np

from engine._compute.arrays import Ints
from engine.learners import LEARNERS
from engine.learners.base import OutOfTime, Step
from engine.learners.blend import Blend
from engine.learners.ldml import LDML
from engine.learners.linear import Linear
from engine.spaces import Space
from engine.spaces.space import MOST_LEARNED, Snapshot
from engine.tables import Dataset
from engine.training.progress import Progress

_KINDS = LEARNERS | {"linear": Linear, "ldml": LDML}
_MOST_SNAPSHOTS = 40
_MOST_VALUES = 2**21  # in all the snapshots together
_MOST_ROWS_INDEXED = 2_000_000  # by the scoring of all the snapshots together


def learn_metric(
    space: Space, data: Dataset, progress: Progress, among: Ints | None = None
) -> Space:
    """The space with its recipe's metric, learned from `data`, or from some of its rows."""
    started, recipe = time.perf_counter(), space.recipe
    among = np.arange(len(data)) if among is None else among
    recorder = Recorder(len(among), recipe.pca or len(space.scaling.scale))
    if recipe.samples(len(among)):
        among = data.target.sample(among, MOST_LEARNED, recipe.seed)
    data = data.take(among)
    rows = space.features(data.values)

    def on_step(step: Step) -> None:
        recorder.record(step)
        progress.advance(step.fraction)
        if progress.overdue and 0 < step.fraction < 1:
            raise OutOfTime

    kinds = (_KINDS[s.algorithm](**s.params, random_state=recipe.seed) for s in recipe.learners)
    first, *others = (each.set_params(**each.params_for(data.numbers)) for each in kinds)
    learner = Blend(learners=[first, *others]) if others else first
    if not data.target.varies:  # a small fold
        recorder.record(Step(np.ones(rows.shape[1]), 0.0, 0.0))
        return replace(space, snapshots=recorder.snapshots, stopped="no_constraints")
    learner.fit_examples(data.task.examples(rows, data), on_step)
    return replace(
        space,
        metric=learner.metric_.after(space.axes),
        snapshots=recorder.snapshots,
        stopped=learner.stopped_,
        fit_seconds=time.perf_counter() - started,
    )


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
