"""Whether two samples are drawn alike. Each test holds its level at any size of either."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from engine._compute.arrays import Floats, Ints


class Difference(NamedTuple):
    score: float = 0.0  # from 0 to 1: the most that the share of any range or set has moved
    p_value: float = 1.0

    @classmethod
    def of_any(cls, parts: list["Difference"]) -> "Difference":
        """By Bonferroni's bound."""
        scores, p_values = zip(*parts or [cls()], strict=True)
        return cls(max(scores), min(1.0, min(p_values) * len(p_values)))


def of_shares(then: ArrayLike, then_rows: int, now: ArrayLike, now_rows: int) -> Difference:
    """Fisher's exact test of each of some counts."""
    then, now = np.atleast_1d(then, now)
    drawn = stats.hypergeom(then_rows + now_rows, then + now, now_rows)
    tails = np.minimum(drawn.cdf(now), drawn.sf(now - 1))
    moved = np.abs(then / then_rows - now / now_rows).sum() / min(len(now), 2)
    return Difference(float(moved), float(min(1, 2 * len(now) * tails.min())))


def of_codes(then: Ints | Floats, now: Ints | Floats) -> Difference:
    _, codes = np.unique(np.concatenate([then, now]), return_inverse=True)
    counts = [np.bincount(part, minlength=codes.max() + 1) for part in np.split(codes, [len(then)])]
    return of_shares(counts[0], len(then), counts[1], len(now))


def of_quantities(then: Floats, now: Floats) -> Difference:
    """Kolmogorov and Smirnov's test sees any change of shape, and Mann and Whitney's a shift."""
    if not np.ptp(both := np.concatenate([then, now])):
        return Difference()
    if len(np.unique(both)) <= 10:  # where a rare value would spoil the normal approximation
        return of_codes(then, now)
    gap = stats.ks_2samp(then, now, method="asymp")
    tests = [gap, stats.mannwhitneyu(then, now)] if min(len(then), len(now)) > 1 else []
    return Difference.of_any([Difference(float(gap.statistic), float(t.pvalue)) for t in tests])


def of_vectors(then: Floats, now: Floats, axes: int = 10) -> Difference:
    """Along the principal axes of both together, which favour neither."""
    both = np.vstack([then, now])
    both -= both.mean(axis=0)
    places = (both @ np.linalg.eigh(both.T @ both)[1][:, -axes:]).round(9) + 0.0
    return Difference.of_any(
        [of_quantities(*np.split(own.copy(), [len(then)])) for own in places.T]
    )
