"""Metric learning for kernel regression, on samples, with no n × n matrix."""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine._compute.arrays import Floats, Ints
from engine.learners.adam import Adam
from engine.learners.base import Iterations, MetricLearner, Report, Step
from engine.learners.examples import Examples

_BATCH, _CANDIDATES = 256, 2000
_RATE = 0.03  # the first step, as a share of L's norm
_COLUMN_RATE = 0.1  # the first step in the logarithm of each column's size


class MLKR(MetricLearner):
    """Lowers the leave-one-out squared error of a Gaussian-weighted mean of the other rows.

    K. Q. Weinberger and G. Tesauro, "Metric learning for kernel regression", 2007.
    """

    max_iter: Iterations = 100
    diagonal: Annotated[bool, Field(description="Only weight the features.")] = False
    supervision = frozenset({"numbers"})

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        def sample() -> tuple[Examples, Ints, Ints]:
            batch, others = (rng.permutation(examples.count)[:n] for n in (_BATCH, _CANDIDATES))
            return examples, batch, others

        core, log_sizes = np.eye(examples.width) / np.sqrt(examples.width), np.zeros(examples.width)
        # The kernel's sharpness is L's norm. Start from the best of a range of them.
        first, spread = sample(), np.sqrt(examples.rows.var(axis=0).mean()) or 1.0
        unit = min(2.0 ** np.arange(0, 6) / spread, key=lambda s: loss(s * core, *first)[0])
        core_steps, size_steps = Adam(together=True), Adam(together=False)
        for step in range(self.max_iter + 1):
            factor, remaining = core * np.exp(log_sizes), 1 - step / self.max_iter
            value, gradient = loss(unit * factor, *sample())
            report(Step(factor, value, step / self.max_iter))
            if not self.diagonal:
                core = core - remaining * _RATE * core_steps.direction(gradient * np.exp(log_sizes))
            log_sizes -= (
                remaining * _COLUMN_RATE * size_steps.direction(np.sum(gradient * factor, 0))
            )
        return "max_iter"


def loss(factor: Floats, examples: Examples, batch: Ints, others: Ints) -> tuple[float, Floats]:
    """The mean squared error of the batch, predicted from the others, and its gradient in L."""
    assert examples.values is not None
    rows, candidates = examples.rows[batch], examples.rows[others]
    points, anchors = rows @ factor.T, candidates @ factor.T
    logits = 2 * points @ anchors.T - np.sum(anchors**2, axis=1)  # (batch, others)
    logits[examples.groups[batch, None] == examples.groups[others]] = -1e30
    weights = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-50))
    weights /= weights.sum(axis=1, keepdims=True)
    predicted = weights @ examples.values[others]
    errors = predicted - examples.values[batch]
    # ∂loss/∂‖L(x − x')‖² for each pair. Each row's sum to 0, which saves a term.
    slopes = weights * (predicted[:, None] - examples.values[others]) * errors[:, None]
    pulls = slopes @ candidates
    gradient = (
        (anchors.T * slopes.sum(axis=0)) @ candidates - points.T @ pulls - factor @ pulls.T @ rows
    )
    return float(np.mean(errors**2)), 4 * gradient / len(batch)
