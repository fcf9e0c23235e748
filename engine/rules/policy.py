"""From probabilities to a decision, where mistakes differ in cost."""

from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Floats, Ints


class Policy(NamedTuple):
    """The class with the largest weight × probability. With a `threshold`, `positive` wins exactly
    where its probability reaches that, and the other classes compete for the other rows."""

    weights: Floats | None = None
    positive: int = 0
    threshold: float | None = None

    @property
    def needs_probabilities(self) -> bool:
        return self.weights is not None or self.threshold is not None

    def choose(self, probabilities: Floats) -> Ints:
        worth = probabilities * (1 if self.weights is None else self.weights)
        if self.threshold is not None:
            flagged = probabilities[:, self.positive] >= self.threshold
            worth[:, self.positive] = np.where(flagged, np.inf, -np.inf)
        return worth.argmax(axis=1)
