"""The baseline."""

import numpy as np

from engine.learners.base import MetricLearner, Report
from engine.learners.examples import Examples


class Euclidean(MetricLearner):
    """Learns nothing: M = I/d."""

    supervision = frozenset({"classes", "numbers", "pairs"})

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        return "closed_form"
