"""A prediction of a class is right or wrong."""

import numpy as np
from scipy import stats

from engine._compute.arrays import Floats, Ints
from engine.model.loss import Loss
from engine.rules.base import Reference, Vote
from engine.rules.calibration import Support
from engine.tables import Labels
from engine.tasks.classification.calibration import SoftmaxCalibration
from engine.trends.links import LINKS, Link

_LEAST_PROBABILITY = 1e-4  # so that one confident mistake does not decide between candidates


class ZeroOneLoss(Loss):
    field, title, assessed_title, power = "error", "error", "log-loss", 1
    default_methods = ("euclidean", "lmnn", "frobmetric", "simba")
    paired_test = "mcnemar"
    allows_fast_search = votes_are_underconfident = True

    def errors(self, predicted: Ints, truth: Ints) -> Floats:
        return (predicted != truth).astype(np.float64)

    def worded(self, figure: float) -> str:
        return f"{figure:.1%}"

    def best_constant(self, y: Labels) -> int:
        return int(y.sizes.argmax())

    def squared(self, support: Support, y: Labels) -> Floats:
        """Brier's score."""
        return np.sum((_probabilities(support, y) - y.outputs) ** 2, axis=1)

    def ranking(self, support: Support, y: Labels) -> Floats:
        """The log-loss."""
        return -np.log(_LEAST_PROBABILITY + _probabilities(support, y)[range(len(y)), y.truth])

    def links(self, y: Labels) -> list[Link]:
        return [LINKS["softmax"]]

    def doubts(self, reference: Reference, vote: Vote, rows: Ints) -> Floats:
        """How far the best other class outscores the row's own."""
        scores, own = reference.scores(vote), (np.arange(len(rows)), reference.labels[rows])
        given = scores[own]
        scores[own] = -np.inf
        return (scores.max(axis=1) - given).clip(-1, 1)

    def confusion(self, uncertainty: Floats) -> Floats:
        """How near the second likeliest class comes to the first. A few clean labels can make a
        model far too sure, so the order among its surest rows counts too."""
        second, first = np.partition(uncertainty, -2, axis=1)[:, -2:].T
        closeness = (1 - (first - second)).clip(min=0)
        return closeness + 0.2 * closeness**0.25

    def chances(self, winners: Ints, uncertainty: Floats) -> list[float]:
        return uncertainty[np.arange(len(winners)), winners].tolist()

    def p_value(self, differences: Floats) -> float:
        """McNemar's exact test."""
        disputed, lost = int(np.count_nonzero(differences)), int(np.sum(differences > 0))
        return float(stats.binomtest(lost, disputed).pvalue) if disputed else 1.0


def _probabilities(support: Support, y: Labels) -> Floats:
    return SoftmaxCalibration.fit(support, y.truth).expected(support)
