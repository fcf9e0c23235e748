"""The rows that float32 cannot rule out, and float64's decision among them.

Each query has a `limit`: the float32 squared distance past which a row cannot be among its k
nearest, whatever rounding did. Few of the rows that get within it stay there, so the costly exact
distances wait until the end, or until near ties have filled the list.
"""

from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Ints, Singles
from engine._compute.kernels import inner, kernel
from engine._compute.lanes import WIDTH, lowest_bit
from engine.neighbors import heap
from engine.neighbors.search import Search, Weights

ROUNDING = 2.0**-23  # twice float32's relative error


class Shortlists(NamedTuple):
    """One for each query of a tile, by its place there."""

    tile: Ints
    limits: Singles
    squares: Singles
    rows: Ints
    sizes: Ints
    due: Ints  # the size at which each is next pruned


@kernel
def blank(tile: Ints, k: int) -> Shortlists:
    shape = len(tile), 2 * k + 3 * WIDTH
    limits, squares = np.full(len(tile), np.inf, np.float32), np.empty(shape, np.float32)
    sizes, due = np.zeros(len(tile), np.int64), np.full(len(tile), k)
    return Shortlists(tile, limits, squares, np.empty(shape, np.int64), sizes, due)


@inner
def extend(
    lists: Shortlists,
    at: int,
    lanes: int,
    rows: Ints,
    squares: Singles,
    search: Search,
    weights: Weights | None,
) -> None:
    """Add the rows of a block that the mask `lanes` picks."""
    size, group = lists.sizes[at], search.query_groups[lists.tile[at]]
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        lists.squares[at, size], lists.rows[at, size] = squares[lane], rows[lane]
        size += group < 0 or search.groups[rows[lane]] != group
    lists.sizes[at], k = size, search.best_rows.shape[1]
    if size >= lists.due[at]:
        prune(lists, at, search)
        if lists.sizes[at] > k + k // 2 + WIDTH:
            decide(lists, at, search, weights)
        lists.due[at] = max(k, lists.sizes[at] + k // 4 + 1)


@inner
def prune(lists: Shortlists, at: int, search: Search) -> None:
    squares, rows = lists.squares[at, : lists.sizes[at]], lists.rows[at]
    query, k = lists.tile[at], search.best_rows.shape[1]
    if len(squares) >= k:
        # Widened twice: from float32 to the true distance, and back.
        reach = _widened(np.sqrt(np.float64(_kth_smallest_bound(squares, k))), query, search)
        lists.limits[at] = min(lists.limits[at], _widened(reach, query, search) ** 2)
    kept, limit = 0, lists.limits[at]
    for place, square in enumerate(squares):
        squares[kept], rows[kept] = square, rows[place]
        kept += square <= limit
    lists.sizes[at] = kept


@inner
def decide(lists: Shortlists, at: int, search: Search, weights: Weights | None) -> None:
    """Empty a list into the query's heap of best rows. Each distance is summed in one fixed order,
    so it is the same in any batch, on any machine. Four are summed at once, to hide latency."""
    query, rows, last = lists.tile[at], lists.rows[at], lists.sizes[at] - 1
    best_squares, best_rows = search.best_squares[query], search.best_rows[query]
    for first in range(0, last + 1, 4):
        four = (
            rows[first],
            rows[min(first + 1, last)],
            rows[min(first + 2, last)],
            rows[min(first + 3, last)],
        )
        a = b = c = d = 0.0
        for axis in range(search.points.shape[1]):
            a += _term(search, weights, query, four[0], axis)
            b += _term(search, weights, query, four[1], axis)
            c += _term(search, weights, query, four[2], axis)
            d += _term(search, weights, query, four[3], axis)
        for place in range(min(4, last + 1 - first)):
            square, row = (a, b, c, d)[place], four[place]
            if heap.precedes(square, row, best_squares[0], best_rows[0]):
                heap.replace_worst(best_squares, best_rows, len(best_rows), square, row)
    reach = _widened(np.sqrt(best_squares[0]), query, search)
    lists.sizes[at], lists.limits[at] = 0, min(lists.limits[at], reach**2)


@inner
def _term(search: Search, weights: Weights | None, query: int, row: int, axis: int) -> float:
    gap = (search.points[row, axis] - search.queries[query, axis]) * search.scale
    return gap * gap if weights is None else gap * gap * weights.exact[query, axis]


@inner
def _widened(distance: float, query: int, search: Search) -> float:
    return distance * (1 + (search.coarse.shape[1] + 8) * ROUNDING) + search.slack[query]


@inner
def _kth_smallest_bound(squares: Singles, k: int) -> float:
    """A value with k of `squares` at or below it, and few more. Counting takes no branches, so
    bisection beats a heap or a quickselect."""
    low = high = squares[0]
    for square in squares:
        low, high = min(low, square), max(high, square)
    if k == 1:
        return low
    for _ in range(12):
        middle, count = (low + high) * np.float32(0.5), 0
        for place in range(len(squares)):
            count += squares[place] <= middle
        low, high = (middle, high) if count < k else (low, middle)
        if k <= count <= k + k // 32:
            break
    return high
