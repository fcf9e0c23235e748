"""A linear model of a text's grams, under a ridge penalty."""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from engine._compute.arrays import Floats, Singles
from engine.trends.links import Link, flat_scores, loss

_STEPS, _MEMORY = 20, 4


def fit_wording(
    grams: csr_array, outputs: Floats, link: Link, penalty: float, overdue: Callable[[], bool]
) -> Singles:
    """(grams, outputs). Every text has common grams, which do the work of a bias."""
    flat, back = flat_scores(link, outputs), grams.T.tocsr()
    curvature = 0.5 / outputs.shape[1] if link == "softmax" else 1
    # Steps in units of each gram's curvature, which L-BFGS would be slow to find.
    squares = grams.power(2).sum(axis=0)[:, None]
    units = (1 / np.sqrt(curvature * squares + 4 * penalty)).astype(np.float32)

    def objective(scaled: Singles) -> tuple[float, Singles]:
        weights = scaled * units
        value, slopes = loss(link, grams @ weights + flat, outputs)
        gradient = back @ slopes.astype(np.float32) + penalty * weights
        return value + penalty * float(np.vdot(weights, weights)) / 2, gradient * units

    start = np.zeros((grams.shape[1], outputs.shape[1]), np.float32)
    return _minimise(objective, start, overdue) * units


def _minimise(
    objective: Callable[[Singles], tuple[float, Singles]], x: Singles, overdue: Callable[[], bool]
) -> Singles:
    """L-BFGS (Nocedal and Wright, Algorithm 7.4). With millions of weights, SciPy's spends longer
    on its own float64 bookkeeping than on the objective."""
    (value, gradient), pairs = objective(x), deque[tuple[Singles, Singles, float]](maxlen=_MEMORY)
    for _ in range(_STEPS):
        step, shares = -gradient, []
        for moved, turned, product in reversed(pairs):
            shares.append(np.vdot(moved, step) / product)
            step -= shares[-1] * turned
        if pairs:
            step *= pairs[-1][2] / np.vdot(pairs[-1][1], pairs[-1][1])
        for (moved, turned, product), share in zip(pairs, reversed(shares), strict=True):
            step += (share - np.vdot(turned, step) / product) * moved
        for _ in range(8):  # backtracking
            if (tried := objective(x + step))[0] < value:
                break
            step /= 4
        else:
            break
        if (product := float(np.vdot(step, turned := tried[1] - gradient))) > 1e-20:
            pairs.append((step, turned, product))
        x, (value, gradient) = x + step, tried
        if overdue():
            break
    return x
