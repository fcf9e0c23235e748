"""A predicted number is judged by the square of its error."""

import numpy as np
from scipy import stats

from engine._compute.arrays import Floats, Ints
from engine.model.loss import Loss
from engine.rules.base import Reference, Vote
from engine.rules.calibration import Support
from engine.tables import Labels
from engine.tasks.regression.calibration import disagreement
from engine.trends.links import LINKS, Link

_DOUBTFUL = 3  # times the near rows' disagreement: the error at which doubt passes 0


class SquaredLoss(Loss):
    field, title, assessed_title, power = "rmse", "RMSE", "RMSE", 0.5
    default_methods = ("euclidean", "agop", "mlkr", "auto")
    paired_test = "paired_t"
    allows_fast_search = votes_are_underconfident = False

    def errors(self, predicted: Floats, truth: Floats) -> Floats:
        return (predicted - truth) ** 2

    def worded(self, figure: float) -> str:
        return f"{figure:,.0f}" if 1000 <= figure < 1e15 else f"{figure:.4g}"

    def best_constant(self, y: Labels) -> float:
        return float(y.truth.mean())

    def squared(self, support: Support, y: Labels) -> Floats:
        return self.errors(support.winners, y.truth)

    def links(self, y: Labels) -> list[Link]:
        """Prices and counts are often a product of their causes, which the log link makes a sum."""
        return [LINKS["identity"], LINKS["log"]] if y.truth.min() >= 0 else [LINKS["identity"]]

    def doubts(self, reference: Reference, vote: Vote, rows: Ints) -> Floats:
        expected = reference.scores(vote)
        usual = disagreement(reference, expected, vote.rows)[:, 0]
        return 1 - 2 / (1 + np.abs(reference.truth[rows] - expected[:, 0]) / (_DOUBTFUL * usual))

    def confusion(self, uncertainty: Floats) -> Floats:
        """The likely loss."""
        return uncertainty**2

    def p_value(self, differences: Floats) -> float:
        varied = len(differences) > 1 and np.ptp(differences)
        return float(stats.ttest_1samp(differences, 0).pvalue) if varied else 1.0

    def unit(self, y: Labels) -> float:
        return float(y.truth.std())
