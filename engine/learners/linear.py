"""The Euclidean metric, stretched along the best linear predictors. Only `auto` makes one."""

import numpy as np

from engine.learners.base import MetricLearner, Report, Step
from engine.learners.examples import Examples


class Linear(MetricLearner):
    """In a `learned` space those directions sum the columns' effects."""

    stretch: float = 1.5
    supervision = frozenset({"classes", "numbers"})

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        rows = examples.rows - examples.rows.mean(axis=0)
        scatter, identity = rows.T @ rows, np.eye(examples.width)
        ridge = 0.1 * np.trace(scatter) / examples.width * identity
        slopes = np.linalg.solve(scatter + ridge, rows.T @ examples.outputs(slice(None)))
        slopes *= self.stretch * np.linalg.norm(rows) / np.linalg.norm(rows @ slopes)
        report(Step(np.vstack([identity, slopes.T]), 0.0, 1.0))
        return "closed_form"
