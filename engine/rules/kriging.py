"""The compiled work of `local_ridge`: one small Cholesky solve for each query.

Matrices are float32, and are stored as panels of 32 columns: (panels, rows, 32). A panel stays in
the nearest cache while it is worked on. Only the upper triangle is used, and rows are made two at
a time, to share each load.
"""

import numpy as np

from engine._compute.arrays import Floats, Ints, Singles
from engine._compute.kernels import inner, kernel
from engine._compute.lanes import WIDTH, Lanes, load, magnitude, root, splat, store, total

ROUGH, SMOOTH, MANHATTAN = range(3)
Shape = tuple[np.float32, bool]  # the gap at which similarity is a half; whether gaps are rooted
_ABOVE = np.triu(np.ones((WIDTH, WIDTH), np.float32), 1)


@kernel
def settle(
    truth: Floats, regions: Ints, distances: Floats, consensus: int, weights: Floats
) -> Ints:
    """Where at least the `consensus` nearest rows agree, they share the weight with no solve.
    Gives the other queries."""
    k, contested = regions.shape[1], np.ones(len(regions), np.bool_)
    for query, region in enumerate(regions):
        agreeing = _agreeing(truth, region) if distances[query, k - 1] else k
        # A twin of the query that disagrees is always heard, wherever the tie has placed it.
        if agreeing == k or (agreeing >= consensus and distances[query, agreeing]):
            weights[query, :, :agreeing], contested[query] = 1 / agreeing, False
    return np.flatnonzero(contested)


@kernel
def krige(
    points: Floats,
    labels: Ints,
    queries: Floats,
    regions: Ints,
    distances: Floats,
    kernels: Ints,
    ridges: Floats,
    chosen: Ints,
    weights: Floats,
) -> None:
    """Fill `weights` (queries, pairs, k) with the w that solve (K + ridge) w = k* + λ, Σ w = 1,
    for the `chosen` queries."""
    k, width = regions.shape[1], points.shape[1]
    panels = -(-k // WIDTH)
    # From the query, in blocks as in a search. The query itself is member k, at 0.
    offsets = np.zeros((k // WIDTH + 1, width, WIDTH), np.float32)
    # Between the region's rows, and in a last row from the query.
    squares = np.zeros((panels, k + 1, WIDTH), np.float32)
    absolutes, manhattan = np.zeros_like(squares), kernels == MANHATTAN
    factor, diagonal = np.zeros((panels, k, WIDTH), np.float32), np.empty(k, np.float32)
    sides = np.zeros((2, panels * WIDTH), np.float32)
    for query in chosen:
        region, farthest, mean_square = regions[query], distances[query, k - 1], 0.0
        for distance in distances[query]:
            mean_square += (distance / farthest) ** 2 / k
        inverse_unit = 1 / (farthest * np.sqrt(mean_square))
        for member, row in enumerate(region):
            lane = offsets[member // WIDTH, :, member % WIDTH]
            for axis in range(width):
                lane[axis] = (points[row, axis] - queries[query, axis]) * inverse_unit
        if not manhattan.all():
            _pairwise(offsets, False, squares)
        if manhattan.any():
            _pairwise(offsets, True, absolutes)
        for pair, kind in enumerate(kernels):
            # Lanes past the last row are at the query, and add nothing to the sum.
            gaps, unit = (
                (absolutes, absolutes[:, k].sum() / k) if manhattan[pair] else (squares, 1.0)
            )
            shape = np.float32(4 * unit), kind == ROUGH
            for member, row in enumerate(region):
                diagonal[member] = ridges[pair, labels[row]]
            _cholesky(gaps, shape, diagonal, factor)
            for panel in range(panels):
                store(sides[0], panel, _similarity(load(gaps[panel], k), shape))
                store(sides[1], panel, splat(1))
            _solve(factor, diagonal, sides, weights[query, pair])


@inner
def _agreeing(truth: Floats, region: Ints) -> int:
    """How many rows come before the first that differs from the nearest."""
    for member, row in enumerate(region):
        if truth[row] != truth[region[0]]:
            return member
    return len(region)


@inner
def _similarity(gaps: Lanes, shape: Shape) -> Lanes:
    reach, rooted = shape
    return splat(reach) / (splat(reach) + (root(gaps) if rooted else gaps))


@inner
def _pairwise(offsets: Singles, manhattan: bool, gaps: Singles) -> None:
    """Squared Euclidean distances or Manhattan ones."""
    width, k = offsets.shape[1], gaps.shape[1] - 1
    for panel in range(len(gaps)):
        for j in range(0, k + 1, 2):
            following = min(j + 1, k)
            if j // WIDTH > panel and following < k:
                continue
            block, lane, next_lane = offsets[j // WIDTH], j % WIDTH, following % WIDTH
            first = second = splat(0)
            for axis in range(width):
                others = load(offsets, panel * width + axis)
                a = others - splat(block[axis, np.uint64(lane)])
                b = others - splat(block[axis, np.uint64(next_lane)])
                if manhattan:
                    first, second = first + magnitude(a), second + magnitude(b)
                else:
                    first, second = first + a * a, second + b * b
            store(gaps[panel], j, first)
            store(gaps[panel], following, second)


@inner
def _cholesky(gaps: Singles, shape: Shape, diagonal: Singles, factor: Singles) -> None:
    """UᵀU = K + diag(`diagonal`). Then `diagonal` holds the reciprocals of U's, and `factor` all
    that is above it."""
    k = factor.shape[1]
    for panel, columns in enumerate(factor):
        for j in range(0, min(k, (panel + 1) * WIDTH), 2):
            following = min(j + 1, k - 1)
            own = factor[j // WIDTH]  # the panel with U's column j
            lane, next_lane = np.uint64(j % WIDTH), np.uint64(following % WIDTH)
            first = _similarity(load(gaps[panel], j), shape)
            second = _similarity(load(gaps[panel], following), shape)
            for i in range(j):
                above = load(columns, i)
                first = first - above * splat(own[i, lane])
                second = second - above * splat(own[i, next_lane])
            _finish_row(first, j, panel, diagonal, columns)
            if following > j:
                second = second - load(columns, j) * splat(own[j, next_lane])
                _finish_row(second, following, panel, diagonal, columns)


@inner
def _finish_row(rest: Lanes, j: int, panel: int, diagonal: Singles, columns: Singles) -> None:
    if j // WIDTH == panel:  # the row's first, which has its pivot
        store(columns, j, rest)
        pivot = max(columns[j, j % WIDTH], np.float32(0)) + diagonal[j]
        diagonal[j], rest = np.float32(1) / np.sqrt(pivot), rest * load(_ABOVE, j % WIDTH)
    store(columns, j, rest * splat(diagonal[j]))


@inner
def _solve(factor: Singles, inverses: Singles, sides: Singles, weights: Floats) -> None:
    """`sides` holds k* and a row of ones, and is used up."""
    (panels, k, _), near, ones = factor.shape, sides[0], sides[1]
    reached = norm = 0.0
    for j in range(k):  # both become U⁻ᵀ of themselves
        a, b = near[j] * inverses[j], ones[j] * inverses[j]
        for panel in range(j // WIDTH, panels):
            row = load(factor[panel], j)
            store(near, panel, load(near, panel) - row * splat(a))
            store(ones, panel, load(ones, panel) - row * splat(b))
        reached, norm = reached + a * b, norm + b * b
    shift = (1 - reached) / norm  # the λ that makes the weights sum to 1
    for j in range(k):
        near[j] = (near[j] + shift * ones[j]) * inverses[j]
    near[k:], whole = 0, 0.0
    for j in range(k - 1, -1, -1):
        known = splat(0)
        for panel in range(panels - 1, j // WIDTH - 1, -1):
            known = known + load(factor[panel], j) * load(near, panel)
        near[j] = (near[j] - total(known)) * inverses[j]
        whole += near[j]
    for j in range(k):
        weights[j] = near[j] / whole
