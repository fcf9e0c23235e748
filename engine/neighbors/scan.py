"""The search kernel: float32 rules rows out, and float64 decides among the rest.

Each query has a `limit`: the float32 squared distance past which a row cannot beat the query's
k-th best, whatever rounding did. Branches, blocks and partial sums past the limit are skipped.
"""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats, Ints, Singles
from engine.lanes import (
    WIDTH,
    Lanes,
    at_most,
    equal,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
)
from engine.neighbors import heap
from engine.neighbors.tree import Boxes, Tree
from engine.parallel import inner, kernel

STRIDE = 8  # axes summed between two looks at the limit
ROUNDING = 2.0**-23  # twice float32's relative error
ANY_CLASS, SAME_CLASS, OTHER_CLASS = range(3)


class Rows(NamedTuple):
    points: Floats
    groups: Ints
    scale: float  # a power of two that brings the points near 1, so that no square underflows


class Queries(NamedTuple):
    points: Floats
    coarse: Singles  # in the tree's coordinates
    slack: Floats  # how far the rounding of coordinates can move a distance from each query
    labels: Ints
    groups: Ints  # a row of the query's own group is never its neighbour
    wanted: int


class Weights(NamedTuple):
    """Each query's own weight for each axis, at most 1."""

    exact: Floats
    coarse: Singles


class Found(NamedTuple):
    squares: Floats  # (queries, k), of distances times `Rows.scale`
    rows: Ints
    limits: Singles


@kernel
def nearest_branches(tree: Tree, queries: Queries, start: int, homes: Ints) -> None:
    """Where each query's search starts."""
    bounds = np.empty(len(tree.branch_boxes.low) * WIDTH, np.float32)
    for offset in range(len(homes)):
        _bound_branches(tree, queries, None, start + offset, bounds)
        homes[offset] = _smallest(bounds)


@kernel
def scan(
    tree: Tree,
    rows: Rows,
    queries: Queries,
    weights: Weights | None,
    tile: Ints,
    homes: Ints,
    found: Found,
) -> None:
    """Answer a tile of nearby queries. They visit each branch together, while it is in cache."""
    bounds = np.empty((len(tile), len(tree.branch_boxes.low) * WIDTH), np.float32)
    remoteness = np.zeros(len(tree.block_boxes.low), np.float32)
    scratch = np.empty(WIDTH, np.float32)
    for at, query in enumerate(tile):
        _scan_branch(tree, rows, queries, weights, query, homes[query], scratch, found)
        _bound_branches(tree, queries, weights, query, bounds[at])
        for branch in range(len(remoteness)):
            remoteness[branch] += bounds[at, branch]
    for branch in np.argsort(remoteness):
        for at, query in enumerate(tile):
            if bounds[at, branch] <= found.limits[query] and branch != homes[query]:
                _scan_branch(tree, rows, queries, weights, query, branch, scratch, found)
    for query in tile:
        heap.sort(found.squares[query], found.rows[query])


@inner
def _scan_branch(
    tree: Tree,
    rows: Rows,
    queries: Queries,
    weights: Weights | None,
    query: int,
    branch: int,
    scratch: Singles,
    found: Found,
) -> None:
    bounds = _box_distances(tree.block_boxes, branch, queries, weights, query)
    pending = at_most(bounds, splat(found.limits[query]))
    while pending:
        lane = lowest_bit(pending)
        if found.limits[query] == np.inf:  # with nothing to beat yet, the nearest box goes first
            store(scratch, 0, bounds)
            lane = _smallest_of(scratch, pending)
        pending ^= 1 << lane
        block = branch * WIDTH + lane
        candidates = _shortlist(tree, block, queries, weights, query, found.limits[query], scratch)
        if candidates:
            _decide(tree, block, candidates, scratch, rows, queries, weights, query, found)
            pending &= at_most(bounds, splat(found.limits[query]))


@inner
def _shortlist(
    tree: Tree,
    block: int,
    queries: Queries,
    weights: Weights | None,
    query: int,
    limit: float,
    squares: Singles,
) -> int:
    """The mask of a block's rows that are within the limit. Their distances go to `squares`."""
    alive = -1
    if queries.wanted != ANY_CLASS:
        same = equal(load(tree.labels, block), splat(queries.labels[query]))
        alive = same if queries.wanted == SAME_CLASS else same ^ (1 << WIDTH) - 1
    axes = tree.blocks.shape[1]
    total = splat(0)
    for start in range(0, axes, STRIDE):
        if not alive:
            return 0
        for step in range(STRIDE):
            axis: Any = np.uint64(start + step)  # unsigned, so numba adds no check for wrapping
            gap = load(tree.blocks, block * axes + start + step) - splat(
                queries.coarse[query, axis]
            )
            total = total + _weighted(gap, weights, query, axis) * gap
        alive &= at_most(total, splat(limit))
    store(squares, 0, total)
    return alive


@inner
def _decide(
    tree: Tree,
    block: int,
    candidates: int,
    squares: Singles,
    rows: Rows,
    queries: Queries,
    weights: Weights | None,
    query: int,
    found: Found,
) -> None:
    best_squares, best_rows = found.squares[query], found.rows[query]
    while candidates:
        lane = _smallest_of(squares, candidates) if len(best_rows) == 1 else lowest_bit(candidates)
        candidates ^= 1 << lane
        row = tree.rows[block * WIDTH + lane]
        if rows.groups[row] == queries.groups[query]:
            continue
        square = _exact_square(rows, row, queries, weights, query)
        if heap.precedes(square, row, best_squares[0], best_rows[0]):
            heap.replace_worst(best_squares, best_rows, len(best_rows), square, row)
            reach = np.sqrt(best_squares[0]) * (1 + (tree.blocks.shape[1] + 8) * ROUNDING)
            found.limits[query] = (reach + queries.slack[query]) ** 2
            candidates &= at_most(load(squares, 0), splat(found.limits[query]))


@inner
def _exact_square(
    rows: Rows, row: int, queries: Queries, weights: Weights | None, query: int
) -> float:
    """Summed in one fixed order, so a pair's distance is the same in any batch, on any machine."""
    total = 0.0
    for axis in range(rows.points.shape[1]):
        gap = (rows.points[row, axis] - queries.points[query, axis]) * rows.scale
        total += gap * gap if weights is None else gap * gap * weights.exact[query, axis]
    return total


@inner
def _bound_branches(
    tree: Tree, queries: Queries, weights: Weights | None, query: int, bounds: Singles
) -> None:
    for vector in range(len(tree.branch_boxes.low)):
        store(bounds, vector, _box_distances(tree.branch_boxes, vector, queries, weights, query))


@inner
def _box_distances(
    boxes: Boxes, vector: int, queries: Queries, weights: Weights | None, query: int
) -> Lanes:
    """The squared distances from a query to 32 boxes."""
    axes = boxes.low.shape[1]
    total = splat(0)
    for axis in range(axes):
        point, at = splat(queries.coarse[query, axis]), vector * axes + axis
        gap = minimum(maximum(point, load(boxes.low, at)), load(boxes.high, at)) - point
        total = total + _weighted(gap, weights, query, axis) * gap
    return total


@inner
def _weighted(gap: Lanes, weights: Weights | None, query: int, axis: int) -> Lanes:
    return gap if weights is None else gap * splat(weights.coarse[query, axis])


@inner
def _smallest(values: Singles) -> int:
    """Like `argmin`, but NaN padding never wins."""
    best = 0
    for at in range(len(values)):
        if values[at] < values[best]:
            best = at
    return best


@inner
def _smallest_of(values: Singles, mask: int) -> int:
    best = lowest_bit(mask)
    while mask:
        lane = lowest_bit(mask)
        mask ^= 1 << lane
        if values[lane] < values[best]:
            best = lane
    return best
