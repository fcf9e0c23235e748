"""The compiled work of `local_ridge`: one small Cholesky solve for each query.

Matrices are float32, with rows padded to whole vectors. Only the upper triangle is used, so row j
starts at the vector that holds its diagonal.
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
    offsets = np.zeros((width + width % 2, padded), np.float32)  # from the query, axis by axis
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
            for axis in range(width):
                offsets[axis, member] = (points[row, axis] - queries[query, axis]) * inverse_unit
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
    vectors, k = offsets.shape[1] // WIDTH, len(gaps) - 1
    for j in range(k + 1):
        at, keep = j % k, np.float32(j < k)  # the query's own offsets are 0
        for vector in range(at // WIDTH, vectors):
            even = odd = splat(0)  # two sums, so that neither waits on the other
            for axis in range(0, len(offsets), 2):
                here = axis * vectors + vector
                first = load(offsets, here) - splat(keep * offsets[axis, at])
                second = load(offsets, here + vectors) - splat(keep * offsets[axis + 1, at])
                if walked:
                    even, odd = even + magnitude(first), odd + magnitude(second)
                else:
                    even, odd = even + first * first, odd + second * second
            store(gaps, j * vectors + vector, even + odd)


@inner
def _cholesky(gaps: Singles, rooted: bool, noise: Singles, factor: Singles) -> None:
    """UᵀU = K + diag(noise)."""
    vectors = factor.shape[1] // WIDTH
    for j in range(len(factor)):
        for vector in range(j // WIDTH, vectors):
            even, odd = _similarity(load(gaps, j * vectors + vector), rooted), splat(0)
            for i in range(1, j, 2):
                even = even - load(factor, (i - 1) * vectors + vector) * splat(factor[i - 1, j])
                odd = odd - load(factor, i * vectors + vector) * splat(factor[i, j])
            if j % 2:
                even = even - load(factor, (j - 1) * vectors + vector) * splat(factor[j - 1, j])
            store(factor, j * vectors + vector, even + odd)
        pivot = np.sqrt(max(factor[j, j], np.float32(0)) + noise[j])
        for vector in range(j // WIDTH, vectors):
            store(
                factor, j * vectors + vector, load(factor, j * vectors + vector) * splat(1 / pivot)
            )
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
