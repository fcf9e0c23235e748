"""Split conformal prediction: a new row's score, ranked among those of held-out rows."""

import math

import numpy as np

from engine.arrays import Floats


def least_probability(held: Floats, alpha: float) -> float | None:
    """The probability down to which a set must reach to hold the true label with chance 1 − α.

    `held` is what each held-out row's true label was given. None means that there are too few.
    """
    rank = math.ceil(round((len(held) + 1) * (1 - alpha), 9))  # or 20 × 0.95 would exceed 19
    return None if rank > len(held) else float(np.sort(held)[-max(rank, 1)])


def rows_needed(alpha: float) -> float:
    return np.ceil(round(1 / alpha - 1, 9))


def p_values(held: Floats, distances: Floats) -> Floats:
    """For each distance, the share of the sorted held-out ones, and itself, that are as large."""
    return (len(held) + 1.0 - np.searchsorted(held, distances)) / (len(held) + 1)
