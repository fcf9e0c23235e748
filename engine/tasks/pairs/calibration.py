"""From the distance between two rows to the probability that they are the same."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from engine._compute.arrays import Bools, Floats


@dataclass(frozen=True)
class Match:
    """Logistic in the root of the distance, which is in units of the typical pair's."""

    intercept: float = 0.0
    slope: float = 0.0
    unit: float = 1.0

    @classmethod
    def fit(cls, distances: Floats, same: Bools) -> Self:
        """The pairs must not have shaped the metric."""
        if not 0 < same.sum() < len(same):
            return cls()
        unit = float(distances.mean()) or 1.0
        line = LogisticRegression(C=100).fit(np.sqrt(distances / unit)[:, None], same)
        return cls(float(line.intercept_[0]), float(line.coef_[0, 0]), unit)

    def probabilities(self, distances: Floats) -> Floats:
        return expit(self.intercept + self.slope * np.sqrt(distances / self.unit))
