"""What is measured on a trained model's own rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints, chunks, sample
from engine.model.predictor import Predictor
from engine.neighbors.margins import RowMargins, leave_one_out
from engine.rules import LocalRidgeClassifier
from engine.spaces import EUCLIDEAN
from engine.spaces.scaling import moments

MOST_MARGINS, _MOST_PAIRS = 200_000, 2 * 10**11
_JUDGE = LocalRidgeClassifier(k=32, ridge=0.5)


@dataclass(frozen=True, eq=False)
class Measurements:
    margins: RowMargins
    baseline: RowMargins  # of the same rows, under the Euclidean metric
    doubts: Floats  # for each row of the model: from -1, surely labelled right, to 1; or NaN
    radius: float  # the largest norm of a scaled row
    variances: Floats  # of each scaled feature

    @classmethod
    def of(cls, served: Predictor, judge: Predictor) -> Self:
        """One index is built at a time, and the served one comes last."""
        count = len(served.data)
        rows = sample(count, margins_among(count), served.fit.space.recipe.seed)
        margins = baseline = leave_one_out(served.baseline_index(), rows)
        doubts = np.full(len(served.data), np.nan)
        _judge(served, judge, baseline.rows, doubts)
        if served.fit.space.recipe.learners != [EUCLIDEAN]:
            margins = leave_one_out(served.reference.index, baseline.rows)
        return cls(margins, baseline, doubts, *spread(served))

    def carried(self, places: Ints, count: int) -> Self:
        """What still stands once each row has moved to its place among `count`, or gone."""
        doubts = np.full(count, np.nan)
        doubts[places[places >= 0]] = self.doubts[places >= 0]
        margins, baseline = self.margins.renumbered(places), self.baseline.renumbered(places)
        return replace(self, margins=margins, baseline=baseline, doubts=doubts)

    def updated(self, served: Predictor, judge: Predictor, new: Ints) -> Self:
        """With `new` rows taken in."""
        baseline, _ = self.baseline.updated(served.baseline_index(), new)
        margins, moved = self.margins.updated(served.reference.index, new)
        doubts = self.doubts.copy()
        doubts[moved] = np.nan
        _judge(served, judge, moved, doubts)
        return type(self)(margins, baseline, doubts, *spread(served))


def margins_among(rows: int) -> int:
    """How many are measured. Each is a search through all the rows."""
    return min(rows, MOST_MARGINS, _MOST_PAIRS // rows)


def _judge(served: Predictor, judge: Predictor, rows: Ints, doubts: Floats) -> None:
    """A learner bends to fit a wrong label, so each row is judged by a metric that never saw it.
    A row that is in no fold was added later, and the served metric is such a one."""
    rows = np.intersect1d(rows, served.data.y.scorable(served.data.groups))
    for fold, own in judge.out_of_fold(rows):
        doubts[own] = _doubts(fold, own)
        del fold  # before the next is built
    if len(added := rows[np.isnan(doubts[rows])]):
        doubts[added] = _doubts(served, added)
    doubts[np.isin(served.data.numbers, served.fit.wild)] = 1


def _doubts(predictor: Predictor, rows: Ints) -> Floats:
    reference, data, doubts = predictor.reference, predictor.data, np.empty(len(rows))
    for at in _JUDGE.batches(reference, len(rows)):
        judged = rows[at]
        vote = _JUDGE.vote(reference, reference.points[judged], data.groups[judged])
        doubts[at] = data.task.loss.doubts(reference, vote, judged)
    return doubts


def spread(served: Predictor) -> tuple[float, Floats]:
    """The radius and the variances."""
    data, space = served.data, served.fit.space

    def scaled(at: slice) -> Floats:
        return space.scaled(data.values[at])

    norms = (np.linalg.norm(scaled(at), axis=1) for at in chunks(data.values.dense))
    return float(max(map(np.max, norms))), moments(data.values.dense, scaled)[1]
