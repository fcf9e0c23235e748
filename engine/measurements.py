"""What is measured on a model's own rows once it is trained."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.analysis.margins import Margins, leave_one_out
from engine.arrays import Floats, Ints, chunks
from engine.classifiers import LocalRidgeClassifier, Reference
from engine.neighbors import Index
from engine.predictor import Fold, Predictor, out_of_fold
from engine.progress import Progress
from engine.scaling import moments
from engine.space import EUCLIDEAN, Space
from engine.tables import Dataset

MOST_MARGINS = 200_000
_JUDGE = LocalRidgeClassifier(k=32, ridge=0.5)


@dataclass(frozen=True, eq=False)
class Measurements:
    margins: Margins
    baseline: Margins  # of the same rows, under the Euclidean metric
    doubts: Floats  # for each row of the model: from -1, surely labelled right, to 1; or NaN
    radius: float  # the largest norm of a scaled row
    variances: Floats  # of each scaled feature

    @classmethod
    def of(cls, served: Predictor, judge: Space, folds: list[Fold], progress: Progress) -> Self:
        """`folds` are metrics in the space `judge`, one of which has not seen any given row.
        One index is held at a time, and the served one, which stays, comes last."""
        data, space = served.data, served.fit.space
        spread, index = _spread(data, space), served.baseline_index()
        margins = baseline = _margins(index, space.recipe.seed, progress.part(0, 0.2))
        del index
        doubts = np.full(len(data), np.nan)
        judged = baseline.rows[~np.isnan(baseline.values)]
        for reference, rows in out_of_fold(data, judge, folds, judged):
            doubts[rows] = _doubts(reference, rows, data.groups)
            del reference
        progress.advance(0.8)
        if space.recipe.ingredients != [EUCLIDEAN]:
            margins = leave_one_out(served.reference.index, baseline.rows)
        return cls(margins, baseline, doubts, *spread)

    def carried(self, places: Ints, count: int) -> Self:
        """What still stands once each row has moved to its place among `count`, or gone."""
        doubts = np.full(count, np.nan)
        doubts[places[places >= 0]] = self.doubts[places >= 0]
        margins, baseline = self.margins.renumbered(places), self.baseline.renumbered(places)
        return replace(self, margins=margins, baseline=baseline, doubts=doubts)

    def updated(self, served: Predictor, new: Ints) -> Self:
        """With `new` rows taken in. The served metric has not seen them, so it is their judge."""
        data, space = served.data, served.fit.space
        baseline, _ = self.baseline.updated(served.baseline_index(), new)
        margins, measured = self.margins.updated(served.reference.index, new)
        judged = np.intersect1d(measured, margins.rows[~np.isnan(margins.values)])
        doubts = self.doubts.copy()
        doubts[measured] = np.nan
        doubts[judged] = _doubts(served.reference, judged, data.groups)
        return type(self)(margins, baseline, doubts, *_spread(data, space))


def _margins(index: Index, seed: int, progress: Progress) -> Margins:
    """Of rows taken in a random order, for as long as there is time."""
    rows, start = np.random.default_rng(seed).permutation(len(index.points))[:MOST_MARGINS], 0
    parts: list[Margins] = []
    while start < len(rows) and not (parts and progress.overdue):
        parts.append(leave_one_out(index, rows[start : 2 * start + 2000]))
        start = 2 * start + 2000
        progress.advance(min(1, start / len(rows)))
    return Margins.join(parts)


def _doubts(reference: Reference, rows: Ints, groups: Ints) -> Floats:
    """How far another class outscores each row's own. A learner bends to fit a wrong label, so the
    metric should be one that did not see the row."""
    doubts = np.empty(len(rows))
    for at in _JUDGE.batches(reference, len(rows)):
        judged = rows[at]
        scores = _JUDGE.vote(reference, reference.points[judged], groups[judged]).scores(reference)
        labelled = np.arange(len(judged)), reference.labels[judged]
        given, scores[labelled] = scores[labelled], -np.inf
        doubts[at] = (scores.max(axis=1) - given).clip(-1, 1)
    return doubts


def _spread(data: Dataset, space: Space) -> tuple[float, Floats]:
    """The radius and the variances."""
    norms = (np.linalg.norm(space.scaled(data.values[at]), axis=1) for at in chunks(data.values))
    return float(max(map(np.max, norms))), moments(data.values, space.scaled)[1]
