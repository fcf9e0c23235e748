"""What is measured on a model's own rows once it is trained."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.analysis.margins import Margins, leave_one_out
from engine.arrays import Floats, Ints
from engine.classifiers import LocalRidgeClassifier
from engine.predictor import Fold, Predictor, out_of_fold
from engine.progress import Progress
from engine.space import EUCLIDEAN, Space
from engine.tables import Dataset

MOST_MARGINS = 200_000
_JUDGE = LocalRidgeClassifier(k=32, ridge=0.5)


@dataclass(frozen=True, eq=False)
class Measurements:
    margins: Margins
    baseline_margins: Floats
    doubts: Floats  # for each row of `margins`: from -1, surely labelled right, to 1
    radius: float  # the largest norm of a scaled row
    variances: Floats  # of each scaled feature

    @classmethod
    def of(cls, served: Predictor, judge: Space, folds: list[Fold], progress: Progress) -> Self:
        """`folds` are metrics in the space `judge`, one of which has not seen any given row."""
        data, space = served.data, served.fit.space
        margins = baseline = _margins(data, space, progress.part(0, 0.25))
        if space.recipe.ingredients != [EUCLIDEAN]:
            baseline = leave_one_out(space.reference(data, space.baseline).index, margins.rows)
        progress.advance(0.6)
        doubts = _doubts(data, judge, folds, margins.rows[~np.isnan(margins.values)])
        scaled = space.scaled(data.values)
        radius = float(np.sqrt(np.einsum("ij,ij->i", scaled, scaled).max()))
        variances = np.array([column.var() for column in scaled.T])
        return cls(margins, baseline.values, doubts[margins.rows], radius, variances)


def _margins(data: Dataset, space: Space, progress: Progress) -> Margins:
    """Of rows taken in a random order, for as long as there is time."""
    index, start = space.reference(data).index, 0
    parts: list[Margins] = []
    rows = np.random.default_rng(space.recipe.seed).permutation(len(data))[:MOST_MARGINS]
    while start < len(rows) and not (parts and progress.overdue):
        parts.append(leave_one_out(index, rows[start : 2 * start + 2000]))
        start = 2 * start + 2000
        progress.advance(min(1, start / len(rows)))
    return Margins.join(parts)


def _doubts(data: Dataset, space: Space, folds: list[Fold], rows: Ints) -> Floats:
    """How far another class outscores each row's own. A learner bends to fit a wrong label, so the
    metric is one that did not see the row."""
    doubts = np.full(len(data), np.nan)
    for reference, own in out_of_fold(data, space, folds, rows):
        for judged in (own[at] for at in _JUDGE.batches(reference, len(own))):
            scores = _JUDGE.vote(reference, reference.points[judged], data.groups[judged]).scores(
                reference
            )
            labelled = np.arange(len(judged)), data.labels[judged]
            given, scores[labelled] = scores[labelled], -np.inf
            doubts[judged] = (scores.max(axis=1) - given).clip(-1, 1)
    return doubts
