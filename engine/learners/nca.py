"""Neighbourhood components analysis, on samples, with no n × n matrix."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from engine.arrays import Bools, Floats, Ints
from engine.learners.base import Components, Examples, Iterations, MetricLearner, Report, Step
from engine.learners.rca import fisher_directions

_BATCH = 256
_CANDIDATES = 4000
_RATE = 0.03  # the first step, as a share of L's norm
_COLUMN_RATE = 0.07  # the first step in the logarithm of each column's size
_PRIOR = 0.1  # regularisation pulls towards this multiple of the starting L
_FLOOR = 1e-3  # added to each probability, so that a hopeless row cannot dominate the loss


class NCA(MetricLearner):
    """Raises the chance that a neighbour drawn by softmax has the row's own class.

    J. Goldberger, S. Roweis, G. Hinton and R. Salakhutdinov, "Neighbourhood components analysis",
    2004. We ascend the chance's logarithm, and pull L towards a small multiple of I.
    """

    n_components: Components = None
    regularization: Annotated[
        float,
        Field(ge=0, le=1e9, description="The strength of the pull, which falls as rows are added."),
    ] = 7.0
    max_iter: Iterations = 120

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        width, eligible = examples.width, examples.with_margins()
        start = np.eye(width)
        if (self.n_components or width) < width:
            start = fisher_directions(examples, 0.5)[: self.n_components]
        start /= np.linalg.norm(start)
        if not len(eligible):
            report(Step(start, 0.0, 0.0))
            return "no_constraints"
        rows = (examples.rows - examples.rows.mean(axis=0)).astype(np.float32)

        def sample() -> tuple[Floats, Floats, Bools, Bools]:
            batch, others = _draw(rng, eligible, _BATCH), _draw(rng, examples.count, _CANDIDATES)
            same = examples.labels[batch, None] == examples.labels[others]
            return (
                rows[batch],
                rows[others],
                same,
                examples.groups[batch, None] == examples.groups[others],
            )

        # The softmax's sharpness is L's norm. Start from the best of a range of them.
        first, spread = sample(), np.linalg.norm(rows @ start.T) / np.sqrt(len(rows)) or 1.0
        unit = min(2.0 ** np.arange(0, 7) / spread, key=lambda s: loss(s * start, *first)[0])
        pull = self.regularization * (unit * spread) ** 2 / examples.count
        # L is a core times a size for each column, so that a useless feature can fade quickly.
        core, log_sizes = start, np.zeros(width)
        core_steps, size_steps = _Adam(together=True), _Adam(together=False)
        for step in range(self.max_iter + 1):
            factor, ease = core * np.exp(log_sizes), 1 - step / self.max_iter
            value, gradient = loss(unit * factor, *sample())
            drift = factor - _PRIOR * start
            report(Step(factor, value + pull * np.sum(drift**2), step / self.max_iter))
            gradient = unit * gradient + 2 * pull * drift
            core = core - ease * _RATE * core_steps.direction(gradient * np.exp(log_sizes))
            log_sizes -= (
                ease * _COLUMN_RATE * size_steps.direction(np.sum(gradient * factor, axis=0))
            )
        return "max_iter"


class _Adam:
    """Steps of about unit size: in each entry, or in all of them `together`. Taken one by one, the
    d² entries of L would each be given full steps of noise."""

    def __init__(self, *, together: bool) -> None:
        self._together, self._steps = together, 0
        self._mean: Any = 0.0
        self._square: Any = 0.0

    def direction(self, gradient: Floats) -> Floats:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (
            (np.sum(gradient**2) if self._together else gradient**2) - self._square
        )
        size = np.sqrt(self._square / (1 - 0.99**self._steps))
        return self._mean / (1 - 0.9**self._steps) / (size + 1e-12)


def loss(
    factor: Floats, batch: Floats, others: Floats, same: Bools, barred: Bools
) -> tuple[float, Floats]:
    """The mean of −log(the chance of drawing the row's own class), and its gradient in L."""
    factor = factor.astype(batch.dtype)
    points, candidates = batch @ factor.T, others @ factor.T  # (batch, r), (others, r)
    chances = 2 * points @ candidates.T  # −‖p − c‖², less a term that the softmax ignores
    chances -= np.einsum("ij,ij->i", candidates, candidates)
    chances[barred] = -1e30
    chances -= chances.max(axis=1, keepdims=True)
    np.exp(np.maximum(chances, -40, out=chances), out=chances)  # denormal numbers are slow
    chances /= chances.sum(axis=1, keepdims=True)
    own = np.einsum("ij,ij->i", chances, same)[:, None]
    # ∂loss/∂‖p − c‖² for each pair. Each row sums to 0, which saves a term below.
    chances *= (same - own) / (own + _FLOOR)
    gradient = (candidates.T * chances.sum(axis=0) - points.T @ chances) @ others
    gradient -= (chances @ candidates).T @ batch
    return float(-np.log(own + _FLOOR).mean()), 2 * gradient.astype(np.float64) / len(batch)


def _draw(rng: np.random.Generator, population: Ints | int, most: int) -> Ints:
    size = population if isinstance(population, int) else len(population)
    return rng.choice(population, min(most, size), replace=False)
