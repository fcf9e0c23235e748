"""How a number moves with time, whatever the other columns do: its growth, its seasons and the
wandering of its level.

An additive model takes out the other columns' effects. What is left is averaged over short periods,
and kriged in time. That gives a level for each past time and a forecast for each later one, whose
uncertainty grows with the horizon.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from engine._compute.arrays import Floats, Ints, sample
from engine.spaces.terms import Terms
from engine.tables import Dataset, Values
from engine.tasks.regression.shifts import MIN_RUN, level_shifts
from engine.trends.additive import Prior, Solver
from engine.trends.links import LINKS, Link

_MIN_ROWS, _MIN_PERIODS, _MAX_PERIODS = 30, 4, 200
_MAX_ROWS, _MAX_LATER_ROWS, _MAX_COLUMNS = 50_000, 4000, 300
_PENALTY = 1.0
_HORIZON, _FUTURE_STEPS = 3, 1500  # in spans of the table. Growth is not followed further
_YEAR = 365.25
_HARMONICS = np.arange(1, 5)
_MEMORY = 0.03  # of the span: how long a passing deviation lasts
_PRIOR_PULL = 0.1
_MEAN_ABSOLUTE = np.sqrt(2 / np.pi)  # of a normal error, over its standard deviation


@dataclass(frozen=True, eq=False)
class LabelTrajectory:
    column: int  # of the time, among the features
    is_multiplicative: bool  # the levels are then logarithms of factors
    end: float  # the last time that it was fitted to
    times: Floats
    levels: Floats
    deviations: Floats  # the standard deviation of each level

    @classmethod
    def fit(cls, data: Dataset) -> Self | None:
        """None where there is too little to follow."""
        start, end = data.times.min(), data.times.max()
        data = data.take(sample(len(data), _MAX_ROWS))
        column, periods = data.schema.time_place or 0, _periods(data.times)
        is_enough = len(data) >= _MIN_ROWS and periods.max() + 1 >= _MIN_PERIODS
        if not (is_enough and data.target.varies) or data.values.width > _MAX_COLUMNS:
            return None
        link, residuals = _time_residuals(data, column)
        counts = np.bincount(periods)
        times, means = (np.bincount(periods, each) / counts for each in (data.times, residuals))
        has_seasons = data.schema.features[column].type == "date" and end - start >= 1.2 * _YEAR
        process = _Process(start, end - start, has_seasons)

        future = np.linspace(end, end + _HORIZON * (end - start), _FUTURE_STEPS)
        wanted = np.union1d([start, *times], future)
        levels, deviations = process.krige(times, means, counts, wanted)
        # The earliest level is 0, so that a fit to more rows leaves the labels in the same units.
        levels -= levels[wanted <= start + 0.1 * (end - start)].mean()
        return cls(column, link is LINKS["log"], float(end), wanted, levels, deviations)

    def caught_up(self, data: Dataset, expect: Callable[[Values], Floats]) -> Self:
        later = np.flatnonzero(data.times > self.end)
        if len(later) < MIN_RUN:
            return self
        data = data.take(later[np.argsort(data.times[later], kind="stable")][-_MAX_LATER_ROWS:])
        expected = expect(data.values)
        runs, shifts = level_shifts(self.removed(data).y.truth - expected)
        if self.is_multiplicative:
            shifts = np.log1p((shifts / (np.abs(expected).mean() or 1)).clip(min=-0.99))
        starts = data.times[runs]
        times = np.union1d(self.times, [*starts, *np.nextafter(starts, -np.inf)])
        levels = np.interp(times, self.times, self.levels)
        levels += np.append(0, shifts)[np.searchsorted(starts, times, "right")]
        deviations = np.interp(times, self.times, self.deviations)
        return replace(self, times=times, levels=levels, deviations=deviations)

    def removed(self, data: Dataset) -> Dataset:
        times = self._times(data.values).clip(max=data.times.max())  # which is never a stray
        levels, truth = np.interp(times, self.times, self.levels), data.y.truth
        steady = truth * np.exp(-levels) if self.is_multiplicative else truth - levels
        return replace(data, target=data.y.with_truth(steady))

    def restored(self, predicted: Floats, values: Values) -> Floats:
        levels = self._at(values, self.levels)
        return predicted * np.exp(levels) if self.is_multiplicative else predicted + levels

    def widened(self, uncertainty: Floats, predicted: Floats, values: Values) -> Floats:
        doubt = self._at(values, self.deviations)
        if self.is_multiplicative:
            uncertainty, doubt = self.restored(uncertainty, values), doubt * np.abs(predicted)
        # The other columns' effects age too. One span ahead, that doubles the variance.
        ahead = (self._times(values) - self.end).clip(min=0) / (self.end - self.times[0])
        return np.hypot(uncertainty, _MEAN_ABSOLUTE * doubt) * np.sqrt(1 + ahead)

    def _times(self, values: Values) -> Floats:
        return np.nan_to_num(values.dense[:, self.column], nan=self.end)

    def _at(self, values: Values, curve: Floats) -> Floats:
        return np.interp(self._times(values), self.times, curve)


def _periods(times: Floats) -> Ints:
    """Each row's, from 0. They have about as many rows each, and none parts a moment."""
    moments, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(moments) <= _MAX_PERIODS:
        return places
    shares = (np.cumsum(counts) - counts) * _MAX_PERIODS // len(times)
    return np.unique(shares, return_inverse=True)[1][places]


def _time_residuals(data: Dataset, column: int) -> tuple[Link, Floats]:
    """Under the link that fits better: what each row's score owes to its time, with its noise."""
    terms = Terms.fit(data)
    positions = terms.without_seasons(terms.positions(data.values), column)
    design, timeless = terms.design(positions), terms.design(terms.without(positions, column))
    prior, fits = Prior.of(terms, design), []
    for link in data.task.loss.links(data.y):
        offset, scale = link.units(data.y.outputs)
        outputs = (data.y.outputs - offset) / scale
        model = Solver(design, prior, outputs, link).solve(_PENALTY)
        scores = model.scores(design)
        expected, effect = link.expected(scores), scores - model.scores(timeless)
        if link is LINKS["log"]:
            residuals = effect + (outputs - expected) / (expected + 0.05)
        else:
            residuals = (effect + outputs - expected) * scale
        fits.append((np.mean((outputs - expected) ** 2) * scale**2, link, residuals[:, 0]))
    return min(fits, key=lambda fit: fit[0])[1:]


class _Process(NamedTuple):
    """A Gaussian process in time: a line, a random walk, passing deviations and yearly seasons."""

    start: float
    span: float
    has_seasons: bool

    def krige(
        self, times: Floats, means: Floats, counts: Ints, wanted: Floats
    ) -> tuple[Floats, Floats]:
        """The level at each wanted time, and its standard deviation."""
        centre, unit = means.mean(), means.std() or 1.0
        observed = (means - centre) / unit
        noises = [np.diag(counts.mean() / counts), np.eye(len(times))]
        parts = np.array([*self._kernels(times[:, None], times), *noises])
        variances = _most_likely(parts, observed)
        factor = cho_factor(1 + np.tensordot(variances, parts, 1))

        def covariance(first: Floats, second: Floats) -> Floats:
            return 1 + np.tensordot(variances[: -len(noises)], self._kernels(first, second), 1)

        across = covariance(wanted[:, None], times)
        weights = cho_solve(factor, across.T).T
        left = covariance(wanted, wanted) - np.sum(weights * across, axis=1)
        return centre + unit * (weights @ observed), unit * np.sqrt(left.clip(min=0))

    def _kernels(self, first: Floats, second: Floats) -> list[Floats]:
        a, b = (first - self.start) / self.span, (second - self.start) / self.span
        kernels = [(a - 0.5) * (b - 0.5), np.minimum(a, b), np.exp(-np.abs(a - b) / _MEMORY)]
        if self.has_seasons:
            phases = 2 * np.pi * (first - second)[..., None] / _YEAR * _HARMONICS
            kernels += [np.cos(phases[..., 0]), np.cos(phases[..., 1:]).mean(axis=-1)]
        return kernels


def _most_likely(parts: Floats, observed: Floats) -> Floats:
    """Each part's variance, by the marginal likelihood (Rasmussen and Williams, Eq. 5.9). A weak
    prior keeps a part that the past cannot rule out from vanishing from the forecast's doubt."""

    tried = [(np.inf, np.full(len(parts), -2.0))]

    def objective(logs: Floats) -> tuple[float, Floats]:
        variances = np.exp(logs)
        factor = cho_factor(1 + np.tensordot(variances, parts, 1))
        inverse = cho_solve(factor, np.eye(len(observed)))
        weights = inverse @ observed
        value = weights @ observed / 2 + np.log(np.diag(factor[0])).sum() - _PRIOR_PULL * logs.sum()
        gradient = variances * np.tensordot(parts, inverse - np.outer(weights, weights)) / 2
        tried.append((value, logs.copy()))
        return value, gradient - _PRIOR_PULL

    def best() -> Floats:
        return min(tried, key=lambda each: each[0])[1]

    # A line search can fail at the bounds, and L-BFGS-B then ends there, far above its best.
    for _ in range(2):
        bounds = [(-14, 6)] * len(parts)
        minimize(objective, best(), jac=True, bounds=bounds, options={"ftol": 1e-5})
    return np.exp(best())
