"""The baseline."""

import numpy as np

from engine.learners.base import Examples, MetricLearner, Report


class Euclidean(MetricLearner):
    """Learns nothing: M = I/d."""

    tasks = frozenset({"classification", "regression", "pairs"})

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        return "closed_form"
