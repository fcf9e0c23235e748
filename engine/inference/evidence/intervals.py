"""Split conformal prediction: a range that holds the true number with chance 1 − α. Each error is
ranked over its row's spread, so a range is wider where the model is less sure."""

import numpy as np
from scipy.stats import norm

from engine._compute.arrays import LARGEST_VALUE
from engine.inference.evidence.base import ConformalEvidence, Query, conformal, least_conformity
from engine.model.predictor import Decision


class Intervals(ConformalEvidence):
    entry, heading, needs_calibration, size = list[float], "interval", True, 2

    def __init__(self, query: Query) -> None:
        super().__init__(query, "intervals")
        alpha = query.options.alpha
        self._reach = -least_conformity(conformal(query.model, query.rule).conformity, alpha)
        if query.model.holdout.forward:
            # All the held-out rows met one future, which may have been a kind one.
            self._reach = max(self._reach, norm.isf(alpha / 2) * np.sqrt(np.pi / 2))
        if np.isinf(self._reach):
            self.warn_of_few_rows("alpha", alpha, "every interval is as wide as can be")

    def of(self, decision: Decision) -> list[list[float]]:
        ends = decision.winners[:, None] + np.outer(
            decision.uncertainty, [-self._reach, self._reach]
        )
        return self.query.model.predictor.bounded(ends).clip(-LARGEST_VALUE, LARGEST_VALUE).tolist()
