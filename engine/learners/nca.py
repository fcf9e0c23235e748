"""Neighbourhood components analysis, on samples, with no n × n matrix."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from engine._compute.arrays import Floats, Ints, Singles
from engine._compute.kernels import inner, kernel
from engine._compute.lanes import (
    WIDTH,
    Lanes,
    decay,
    load,
    magnitude,
    maximum,
    minimum,
    padded_rows,
    splat,
    store,
)
from engine.learners.adam import Adam
from engine.learners.base import Components, Iterations, MetricLearner, Report, Step
from engine.learners.examples import Examples
from engine.learners.rca import fisher_directions

_BATCH = 256
_CANDIDATES, _PER_CLASS = (1000, 4000), 40  # a small sample also smooths the loss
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
    ] = 2.0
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
        candidates = int(np.clip(_PER_CLASS * (examples.labels.max() + 1), *_CANDIDATES))

        def sample() -> list[Sample]:
            drawn = _draw(rng, eligible, _BATCH), _draw(rng, examples.count, candidates)
            return [Sample.of(rows[at], examples.labels[at], examples.groups[at]) for at in drawn]

        def best_sharpness(factor: Floats) -> tuple[float, float, float]:
            """L's norm sets the softmax's sharpness. Returns the best loss, norm and spread."""
            spread = float(np.linalg.norm(rows @ factor.T) / np.sqrt(len(rows))) or 1.0
            norms = 2.0 ** np.arange(0, 7) / spread
            value, best = min((loss(norm * factor, *first)[0], norm) for norm in norms)
            return value, best, spread

        first = sample()
        report(Step(start, best_sharpness(start)[0], 0.0))
        # Steps are taken as if the columns were half standardised. A skewed one has little spread
        # within its range, and would otherwise never be given enough weight.
        deviations = rows.std(axis=0)
        balance = (deviations + (0.01 * deviations.mean() or 1.0)) ** -0.5
        balance /= np.sqrt(np.mean(balance**2))
        rows *= balance
        first = sample()
        _, unit, spread = best_sharpness(start)
        pull = self.regularization * (unit * spread) ** 2 / examples.count
        # L is a core times a size for each column, so that a useless feature can fade quickly.
        core, log_sizes = start, np.zeros(width)
        core_steps, size_steps = Adam(together=True), Adam(together=False)
        for step in range(self.max_iter + 1):
            factor, remaining = core * np.exp(log_sizes), 1 - step / self.max_iter
            value, gradient = loss(unit * factor, *sample())
            drift = factor - _PRIOR * start
            if step:
                report(Step(factor * balance, value + pull * np.sum(drift**2), 1 - remaining))
            gradient = unit * gradient + 2 * pull * drift
            core = core - remaining * _RATE * core_steps.direction(gradient * np.exp(log_sizes))
            log_sizes -= (
                remaining * _COLUMN_RATE * size_steps.direction(np.sum(gradient * factor, axis=0))
            )
        return "max_iter"


class Sample(NamedTuple):
    """All float32. Slots past the last row, up to a whole vector, have a group of NaN."""

    rows: Singles
    labels: Singles
    groups: Singles
    size: int

    @classmethod
    def of(cls, rows: Floats, labels: Ints, groups: Ints) -> "Sample":
        padded = padded_rows(rows), padded_rows(labels), padded_rows(groups, np.nan)
        return cls(*padded, len(rows))


def loss(factor: Floats, batch: Sample, others: Sample) -> tuple[float, Floats]:
    """The mean of −log(the chance of drawing the row's own class), and its gradient in L."""
    single, rows = factor.astype(np.float32), batch.rows[: batch.size]
    points, candidates = rows @ single.T, others.rows @ single.T  # (batch, r), (others, r)
    slopes, norms = 2 * points @ candidates.T, np.einsum("ij,ij->i", candidates, candidates)
    own, totals = np.empty(batch.size), np.zeros_like(norms)
    _softmax_slopes(slopes, norms, batch, others, own, totals)
    # Σ slope · (p − c)(x − x')ᵀ over the pairs. Each row's slopes sum to 0, which saves a term.
    pulls = slopes @ others.rows  # (batch, d)
    gradient = (candidates.T * totals) @ others.rows - points.T @ pulls
    gradient -= (pulls @ single.T).T @ rows
    return float(-np.log(own + _FLOOR).mean()), 2 * gradient.astype(np.float64) / batch.size


@kernel
def _softmax_slopes(
    pairs: Singles, norms: Singles, batch: Sample, others: Sample, own: Floats, totals: Singles
) -> None:
    """Turn each pair's 2 p·c into ∂loss/∂‖p − c‖², one row at a time while it is in cache. `own`
    gets each row's chance of drawing its class, and `totals` the sums of the columns."""
    vectors, scratch = range(len(norms) // WIDTH), np.empty((2, WIDTH), np.float32)
    for i, row in enumerate(pairs):
        label, group, top = splat(batch.labels[i]), splat(batch.groups[i]), splat(-np.inf)
        for at in vectors:  # −‖p − c‖², less a term that the softmax ignores
            barred = splat(1) - _differs(load(others.groups, at), group)
            store(row, at, load(row, at) - load(norms, at) - barred * splat(1e30))
            top = maximum(load(row, at), top)
        store(scratch, 0, top)
        top, total, misses = splat(scratch[0].max()), splat(0), splat(0)
        for at in vectors:
            store(row, at, decay(top - load(row, at)))
            total = total + load(row, at)
            misses = misses + load(row, at) * _differs(load(others.labels, at), label)
        store(scratch, 0, total)
        store(scratch, 1, total - misses)
        own[i] = scratch[1].sum() / scratch[0].sum()
        unit = splat(1 / (scratch[0].sum() * (own[i] + _FLOOR)))
        for at in vectors:
            excess = splat(1 - own[i]) - _differs(load(others.labels, at), label)
            store(row, at, load(row, at) * excess * unit)
            store(totals, at, load(totals, at) + load(row, at))


@inner
def _differs(codes: Lanes, code: Lanes) -> Lanes:
    """1 where whole numbers differ, and 0 where they are equal or NaN."""
    return minimum(maximum(magnitude(codes - code), splat(0)), splat(1))


def _draw(rng: np.random.Generator, population: Ints | int, most: int) -> Ints:
    size = population if isinstance(population, int) else len(population)
    return rng.choice(population, min(most, size), replace=False)
