"""L-BFGS (Nocedal and Wright, Algorithm 7.4). SciPy's spends longer on its own float64 bookkeeping
than on the objective, and holds the GIL meanwhile."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[Any]


def minimise(
    objective: Callable[[Weights], tuple[float, Weights]],
    x: Weights,
    *,
    steps: int,
    memory: int,
    tolerance: float = 0,
    overdue: Callable[[], bool] = lambda: False,
) -> Weights:
    """The first step is the whole gradient, so the curvature in `x` should be about 1. It ends when
    a step takes less than the share `tolerance` off the value."""
    (value, gradient), pairs = objective(x), deque[tuple[Weights, Weights, float]](maxlen=memory)
    for _ in range(steps):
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
        has_levelled = value - tried[0] < tolerance * max(value, 1)
        x, (value, gradient) = x + step, tried
        if has_levelled or overdue():
            break
    return x
