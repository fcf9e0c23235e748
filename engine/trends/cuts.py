"""Where to cut one term's histogram: its bins are put in order, and each cut of that is scored.

A histogram is (bins, 2): the sums of its rows' gradients, or slopes, and of their weights.
"""

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Singles
from engine._compute.kernels import inner

_SPLIT_PENALTY = 3.0  # L2, when a split is scored
_RARE_LEVEL = 10  # rows, below which a level's mean is not believed


@inner
def merit(slope: float, weight: float) -> float:
    """What a Newton step in one leaf takes off the loss, twice over."""
    return slope**2 / (weight + _SPLIT_PENALTY)


@inner
def add_gains(
    by_cut: Singles,
    sums: Singles,
    order: NDArray[np.uint8],
    slope: float,
    weight: float,
    least: float,
) -> None:
    """What the loss would fall by, twice over, if the bins up to each place in `order` went left.
    Each side needs more weight than the `least`."""
    left_slope, left_weight, unsplit = 0.0, 0.0, merit(slope, weight)
    for cut in range(len(sums) - 1):
        left_slope += sums[order[cut], 0]
        left_weight += sums[order[cut], 1]
        if least < left_weight < weight - least:
            left, right = left_weight + _SPLIT_PENALTY, weight - left_weight + _SPLIT_PENALTY
            both = (left_slope**2 * right + (slope - left_slope) ** 2 * left) / (left * right)
            by_cut[cut] += both - unsplit


@inner
def best_cut(by_cut: Singles) -> int:
    """Empty bins make a run of equal cuts. The middle one leaves the widest margin."""
    first = last = 0
    for cut in range(1, len(by_cut)):
        if by_cut[cut] > by_cut[first]:
            first = last = cut
        elif by_cut[cut] == by_cut[first] and last == cut - 1:
            last = cut
    return (first + last) // 2


@inner
def order_in_turn(order: NDArray[np.uint8], size: int, blanks_last: int) -> None:
    for place in range(size):
        order[place] = place + blanks_last
    order[size - 1] *= 1 - blanks_last


@inner
def order_by_mean(order: NDArray[np.uint8], sums: Singles, mean: float, row_weight: float) -> None:
    """Fisher (1958): the best split of some levels is a cut of this order. Rare levels are taken
    to be average, so they lie in the middle."""
    rare = _RARE_LEVEL * row_weight

    def excess(code: int) -> float:
        slope, weight = sums[code, 0], sums[code, 1]
        return (slope - weight * mean) / (weight + rare) if weight >= rare else 0.0

    for code in range(len(sums)):
        place, own = code, excess(code)
        while place and excess(order[place - 1]) > own:
            order[place], place = order[place - 1], place - 1
        order[place] = code


@inner
def mark(goes_left: Bools, order: NDArray[np.uint8], cut: int) -> None:
    for place in range(len(order)):
        goes_left[order[place]] = place <= cut
