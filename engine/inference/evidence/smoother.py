"""A kernel regression on a few centres, which stands in for a search and a vote.

A point is the sum of its columns' parts, and so is its product with each centre. So once a column
changes, the new answer takes one pass over the centres, however many columns there are.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.linear_model import ridge_regression
from sklearn.utils.extmath import randomized_svd

from engine._compute.arrays import Floats, Ints, Singles, frozen, sample
from engine._compute.kernels import kernel
from engine._compute.lanes import WIDTH, load, maximum, splat, store, total
from engine.spaces import Metric

_CENTRES = 8 * WIDTH
_BANDWIDTH = 2.0  # in radii of the rows
_RIDGE = 0.03
_STRETCH = 0.3  # the spread that is added along the slopes of the answers, in radii
_FARTHEST = 1e3  # in bandwidths, which keeps a square within float32


@dataclass(frozen=True, eq=False)
class Smoother:
    """Σ weight / (1 + distance²)² over the centres, on the learned space's principal axes."""

    sources: Ints  # each feature's column
    mean: Floats  # of each feature
    axes: Floats  # (features, WIDTH)
    centres: Floats  # (centres, WIDTH)

    @classmethod
    def around(cls, features: Floats, answers: Floats, sources: Ints, metric: Metric) -> Self:
        """The space is first stretched along the answers' slopes, or a wide one might lose them."""
        mean, factor = features.mean(axis=0), metric.factor
        points = metric.embed(features - mean)
        size = np.linalg.norm(points) or 1.0
        points /= size
        slopes = ridge_regression(points, answers - answers.mean(axis=0), 0.1 / points.shape[1])
        slopes = np.atleast_2d(slopes)
        slopes *= _STRETCH / (np.linalg.norm(points @ slopes.T) or 1)
        stretched = np.hstack([points, points @ slopes.T])
        _, _, found = randomized_svd(stretched, WIDTH, n_iter=2, random_state=0)
        found = found[:, : points.shape[1]] + found[:, points.shape[1] :] @ slopes
        axes = np.zeros((features.shape[1], WIDTH))
        axes[:, : len(found)] = (found * factor if factor.ndim == 1 else found @ factor).T
        points = (features - mean) @ axes
        unit = _BANDWIDTH * np.sqrt(points.var(axis=0).sum()) or 1.0
        centres = points[np.resize(sample(len(points), _CENTRES), _CENTRES)]
        return cls(sources, mean, axes / unit, centres / unit)

    def fit(self, features: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        """The weights (outputs, centres), the intercepts, and what those leave of the targets."""
        design = _similarity((features - self.mean) @ self.axes, self.centres)
        means, centred = design.mean(axis=0), targets - targets.mean(axis=0)
        design -= means
        penalty = _RIDGE * (_similarity(self.centres, self.centres) + 1e-4 * np.eye(_CENTRES))
        weights = np.linalg.solve(design.T @ design + penalty, design.T @ centred)
        return weights.T, targets.mean(axis=0) - means @ weights, centred - design @ weights

    def parts(self, features: Floats, columns: int) -> Singles:
        """(rows, columns, WIDTH + centres): what each column adds to the point, and to −2 times
        its product with each centre."""
        used, starts = np.unique(self.sources, return_index=True)
        points = np.zeros((len(features), columns, WIDTH))
        points[:, used] = np.add.reduceat((features - self.mean)[..., None] * self.axes, starts, 1)
        # One product for each row, so that its rounding does not depend on the batch.
        return points.clip(-_FARTHEST, _FARTHEST).astype(np.float32) @ self._widening

    def along(self, parts: Singles, starts: Singles, orders: Ints, weights: Floats) -> Floats:
        """(rows, starts, orders, steps): its answer as each start is turned into each row, in each
        of that start's orders. `weights` has those of each row's output."""
        worth = np.empty((len(parts), *orders.shape[:2], orders.shape[2] + 1))
        origins = starts.sum(axis=1)
        origins[:, WIDTH:] += 1 + np.sum(self.centres**2, axis=1)
        units = np.abs(weights).max(axis=1, keepdims=True) + 1e-300  # a label may pass float32
        singles: Any = [frozen(a, np.float32) for a in (parts, starts, origins, weights / units)]
        _walk(frozen(orders, np.int64), worth, *singles)
        return worth * units[..., None, None]

    @cached_property
    def _widening(self) -> Singles:
        return np.hstack([np.eye(WIDTH), -2 * self.centres.T]).astype(np.float32)


def _similarity(points: Floats, centres: Floats) -> Floats:
    squares = np.sum(points**2, axis=1)[:, None] + np.sum(centres**2, axis=1)
    return 1 / (1 + squares - 2 * points @ centres.T) ** 2


@kernel
def _walk(
    orders: Ints, worth: Floats, parts: Singles, starts: Singles, origins: Singles, weights: Singles
) -> None:
    columns, vectors = parts.shape[1], parts.shape[2] // WIDTH
    state, one = np.empty(parts.shape[2], np.float32), splat(1)
    for row, start, turn in np.ndindex(worth.shape[:3]):
        for at in range(vectors):
            store(state, at, load(origins, start * vectors + at))
        for step in range(columns + 1):
            if step:
                own = (row * columns + orders[start, turn, step - 1]) * vectors
                other = (start * columns + orders[start, turn, step - 1]) * vectors
                for at in range(vectors):
                    move = load(parts, own + at) - load(starts, other + at)
                    store(state, at, load(state, at) + move)
            point, sums = load(state, 0), splat(0)
            square = splat(total(point * point))
            for at in range(1, vectors):
                gaps = maximum(load(state, at) + square, one)
                sums = sums + load(weights, row * (vectors - 1) + at - 1) / (gaps * gaps)
            worth[row, start, turn, step] = total(sums)
