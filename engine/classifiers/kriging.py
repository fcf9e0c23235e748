"""The compiled work of `local_ridge`: one small Cholesky solve for each query.

Matrices are float32, with rows padded to whole vectors. Only the upper triangle is used, so row j
starts at the vector that holds its diagonal. Rows are made two at a time, to share each load.
"""

import numpy as np

from engine.arrays import Floats, Ints, Singles
from engine.lanes import WIDTH, Lanes, load, magnitude, root, splat, store
from engine.parallel import inner, kernel

ROUGH, SMOOTH, MANHATTAN = range(3)


@kernel
def krige(
    points: Floats,
    labels: Ints,
    queries: Floats,
    regions: Ints,
    distances: Floats,
    kernels: Ints,
    ridges: Floats,
    weights: Floats,
) -> None:
    """Fill `weights` (queries, pairs, k) with the w that solve (K + ridge) w = k* + λ, Σ w = 1."""
    k, width = regions.shape[1], points.shape[1]
    padded = k + -k % WIDTH
    # From the query, in blocks as in a search. The query itself is member k, at 0.
    offsets = np.zeros((k // WIDTH + 1, width, WIDTH), np.float32)
    # Between the region's rows, and in a last row from the query.
    squares, walks = np.zeros((k + 1, padded), np.float32), np.zeros((k + 1, padded), np.float32)
    factor = np.zeros((k, padded), np.float32)
    targets, noise = np.zeros((2, padded), np.float32), np.empty(k, np.float32)
    spare, walked = np.empty(k), kernels == MANHATTAN
    for query, region in enumerate(regions):
        mixed, farthest, mean_square = False, distances[query, k - 1], 0.0
        for member, row in enumerate(region):
            mixed |= labels[row] != labels[region[0]]
            mean_square += (distances[query, member] / farthest) ** 2 / k
        if not mixed or farthest == 0:  # any weights would give this answer
            weights[query] = 1 / k
            continue
        inverse_unit = 1 / (farthest * np.sqrt(mean_square))
        for member, row in enumerate(region):
            lane = offsets[member // WIDTH, :, member % WIDTH]
            for axis in range(width):
                lane[axis] = (points[row, axis] - queries[query, axis]) * inverse_unit
        if not walked.all():
            _pairwise(offsets, False, squares)
        if walked.any():
            _pairwise(offsets, True, walks)
            walks *= np.float32(1) / walks[k, :k].mean()
        for pair, kind in enumerate(kernels):
            gaps = walks if walked[pair] else squares
            for vector in range(padded // WIDTH):
                store(targets, vector, _similarity(load(gaps[k], vector), kind == ROUGH))
            for member, row in enumerate(region):
                targets[1, member], noise[member] = 1, ridges[pair, labels[row]]
            _cholesky(gaps, kind == ROUGH, noise, factor)
            _solve(factor, targets, spare, weights[query, pair])


@inner
def _similarity(gaps: Lanes, rooted: bool) -> Lanes:
    return splat(4) / (splat(4) + (root(gaps) if rooted else gaps))


@inner
def _pairwise(offsets: Singles, walked: bool, gaps: Singles) -> None:
    """Squared Euclidean distances or, if `walked`, Manhattan ones."""
    vectors, width, k = gaps.shape[1] // WIDTH, offsets.shape[1], len(gaps) - 1
    for vector in range(vectors):
        for j in range(0, k + 1, 2):
            following = min(j + 1, k)
            if j // WIDTH > vector and following < k:
                continue
            block, lane, next_lane = offsets[j // WIDTH], j % WIDTH, following % WIDTH
            first = second = splat(0)
            for axis in range(width):
                others = load(offsets, vector * width + axis)
                a = others - splat(block[axis, np.uint64(lane)])
                b = others - splat(block[axis, np.uint64(next_lane)])
                if walked:
                    first, second = first + magnitude(a), second + magnitude(b)
                else:
                    first, second = first + a * a, second + b * b
            store(gaps, j * vectors + vector, first)
            store(gaps, following * vectors + vector, second)


@inner
def _cholesky(gaps: Singles, rooted: bool, noise: Singles, factor: Singles) -> None:
    """UᵀU = K + diag(noise)."""
    vectors, k = factor.shape[1] // WIDTH, len(factor)
    for j in range(0, k, 2):
        following = min(j + 1, k - 1)
        for vector in range(j // WIDTH, vectors):
            first = _similarity(load(gaps, j * vectors + vector), rooted)
            second = _similarity(load(gaps, following * vectors + vector), rooted)
            for i in range(j):
                above = load(factor, i * vectors + vector)
                first = first - above * splat(factor[i, np.uint64(j)])
                second = second - above * splat(factor[i, np.uint64(following)])
            store(factor, following * vectors + vector, second)
            store(factor, j * vectors + vector, first)
        _pivot(factor, j, noise[j], 0)
        if following > j:
            _pivot(factor, following, noise[following], factor[j, following])


@inner
def _pivot(factor: Singles, j: int, noise: float, shared: float) -> None:
    """Finish row j, from which the row above, times `shared`, has yet to be taken."""
    vectors, above = factor.shape[1] // WIDTH, j - j % 2
    pivot = np.sqrt(max(factor[j, j] - np.float32(shared) ** 2, np.float32(0)) + noise)
    for vector in range(j // WIDTH, vectors):
        here, taken = j * vectors + vector, load(factor, above * vectors + vector) * splat(shared)
        store(factor, here, (load(factor, here) - taken) * splat(1 / pivot))
    factor[j, j] = pivot


@inner
def _solve(factor: Singles, targets: Singles, spare: Floats, weights: Floats) -> None:
    """`targets` holds k* and a row of ones, and is used up."""
    k, vectors = len(factor), factor.shape[1] // WIDTH
    reached = ones = total = 0.0
    for j in range(k):  # U⁻ᵀk* goes to `weights`, and U⁻ᵀ1 to `spare`
        weights[j], spare[j] = targets[0, j] / factor[j, j], targets[1, j] / factor[j, j]
        reached += weights[j] * spare[j]
        ones += spare[j] * spare[j]
        for vector in range(j // WIDTH, vectors):
            row, below = load(factor, j * vectors + vector), vectors + vector
            store(targets, vector, load(targets, vector) - row * splat(weights[j]))
            store(targets, below, load(targets, below) - row * splat(spare[j]))
    for j in range(k):
        weights[j] += (1 - reached) / ones * spare[j]  # the λ that makes the weights sum to 1
    for j in range(k - 1, -1, -1):
        weight = weights[j] = weights[j] / factor[j, j]
        total += weight
        for i in range(j):
            weights[i] -= factor[i, j] * weight
    for j in range(k):
        weights[j] /= total
