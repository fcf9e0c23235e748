"""The search kernel. It skips each branch, block and partial sum that is past a query's limit.

A tile of nearby queries goes through the tree together. Where boxes rule out much, this is a tree
search. Where they rule out nothing, it is a blocked matrix product that can stop early.
"""

from typing import Any, NamedTuple

import numpy as np

from engine._compute.arrays import Ints, Singles
from engine._compute.kernels import inner, kernel
from engine._compute.lanes import (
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
from engine.neighbors import heap, shortlist
from engine.neighbors.search import ANY_CLASS, SAME_CLASS, Search, Weights
from engine.neighbors.shortlist import Shortlists
from engine.neighbors.tree import Boxes, Tree

STRIDE = 8  # the fewest axes summed between two looks at the limit
_MAX_SPAN = 8  # strides
_ALL_LANES = (1 << WIDTH) - 1


class _Visit(NamedTuple):
    """The state of a tile's visit to one block, by each query's place in the tile."""

    squares: Singles  # (tile, 32), summed so far
    alive: Ints  # the mask of the rows still within the limit


@kernel
def nearest_branches(tree: Tree, coarse: Singles, homes: Ints) -> None:
    """Where each query's search starts."""
    bounds = np.empty(len(tree.branch_boxes.low) * WIDTH, np.float32)
    for query in range(len(homes)):
        _bound_branches(tree, coarse, None, query, bounds)
        homes[query] = _smallest(bounds)


@kernel
def scan(tree: Tree, search: Search, weights: Weights | None, tile: Ints, homes: Ints) -> None:
    """Answer a tile of queries."""
    count, k = len(tile), search.best_rows.shape[1]
    lists, seen = shortlist.blank(tile, k), np.zeros(count, np.int64)
    visit = _Visit(np.empty((count, WIDTH), np.float32), np.empty(count, np.int64))
    visitors, visitor_counts = np.empty((WIDTH, count), np.int64), np.empty(WIDTH, np.int64)
    bounds = np.empty((count, len(tree.branch_boxes.low) * WIDTH), np.float32)
    total_bounds = np.zeros(len(tree.block_boxes.low), np.float32)
    gaps = np.empty(WIDTH, np.float32)

    for at, query in enumerate(tile):  # the nearest blocks first, for a tight limit from the start
        boxes = _box_distances(tree.block_boxes, homes[query], search.coarse, weights, query)
        store(gaps, 0, boxes)
        for _ in range(4 + k // 8):
            pending = at_most(boxes, splat(lists.limits[at])) & ~seen[at]
            if pending:
                lane, visitors[0, 0] = _smallest_of(gaps, pending), at
                seen[at] |= 1 << lane
                block = homes[query] * WIDTH + lane
                _visit(tree, block, visitors[0, :1], visit, lists, search, weights)
        _bound_branches(tree, search.coarse, weights, query, bounds[at])
        for branch in range(len(total_bounds)):
            total_bounds[branch] += bounds[at, branch]

    for branch in np.argsort(total_bounds):
        visitor_counts[:] = 0
        for at, query in enumerate(tile):
            if bounds[at, branch] <= lists.limits[at]:
                boxes = _box_distances(tree.block_boxes, branch, search.coarse, weights, query)
                pending = at_most(boxes, splat(lists.limits[at]))
                pending &= ~seen[at] if branch == homes[query] else _ALL_LANES
                while pending:
                    lane = lowest_bit(pending)
                    pending &= pending - 1
                    visitors[lane, visitor_counts[lane]] = at
                    visitor_counts[lane] += 1
        for lane, active in enumerate(visitor_counts):
            if active:
                block = branch * WIDTH + lane
                _visit(tree, block, visitors[lane, :active], visit, lists, search, weights)

    for at, query in enumerate(tile):
        shortlist.prune(lists, at, search)
        shortlist.decide(lists, at, search, weights)
        heap.sort(search.best_squares[query], search.best_rows[query])


@inner
def _visit(
    tree: Tree,
    block: int,
    visitors: Ints,
    visit: _Visit,
    lists: Shortlists,
    search: Search,
    weights: Weights | None,
) -> None:
    """Sum the block's distances to the `visitors`, the queries that reach it, one span of axes at a
    time. A span stays in the nearest cache, the sums overlap in the processor, and a query drops
    out with no branch taken. While few drop out, each span is twice as long as the last."""
    active, strides = 0, tree.blocks.shape[1] // STRIDE
    for candidate in visitors:
        store(visit.squares, candidate, splat(0))
        visit.alive[candidate] = _qualifying(tree, block, search, lists.tile[candidate])
        visitors[active] = candidate
        active += visit.alive[candidate] != 0
    start, span = 0, 1
    while active and start < strides:
        staying, stop = 0, min(start + span, strides)
        for place in range(0, active, 2):  # two queries share each load
            # Unsigned, so that numba adds no check for wrapping.
            one, other = np.uint64(visitors[place]), np.uint64(visitors[min(place + 1, active - 1)])
            query, partner = np.uint64(lists.tile[one]), np.uint64(lists.tile[other])
            first, second = load(visit.squares, one), load(visit.squares, other)
            for stride in range(start, stop):
                for step in range(STRIDE):
                    axis = np.uint64(stride * STRIDE + step)
                    values = load(tree.blocks, (block * strides + stride) * STRIDE + step)
                    first = first + _square(values, search.coarse, weights, query, axis)
                    second = second + _square(values, search.coarse, weights, partner, axis)
            visitors[np.uint64(staying)] = one
            staying += _stays(visit, lists, one, first)
            if other != one:
                visitors[np.uint64(staying)] = other
                staying += _stays(visit, lists, other, second)
        span = min(2 * span, _MAX_SPAN) if 4 * staying > 3 * active else 1
        active, start = staying, stop
    rows = tree.rows[block * WIDTH :]
    for survivor in visitors[:active]:
        lanes, squares = visit.alive[survivor], visit.squares[survivor]
        shortlist.extend(lists, survivor, lanes, rows, squares, search, weights)


@inner
def _stays(visit: _Visit, lists: Shortlists, at: Any, squares: Lanes) -> bool:
    store(visit.squares, at, squares)
    alive = visit.alive[at] = visit.alive[at] & at_most(squares, splat(lists.limits[at]))
    return alive != 0


@inner
def _qualifying(tree: Tree, block: int, search: Search, query: int) -> int:
    """The mask of a block's rows whose class the query wants."""
    if search.wanted[query] == ANY_CLASS:
        return _ALL_LANES
    same = equal(load(tree.labels, block), splat(search.query_labels[query]))
    return same if search.wanted[query] == SAME_CLASS else same ^ _ALL_LANES


@inner
def _bound_branches(
    tree: Tree, coarse: Singles, weights: Weights | None, query: int, bounds: Singles
) -> None:
    for vector in range(len(tree.branch_boxes.low)):
        store(bounds, vector, _box_distances(tree.branch_boxes, vector, coarse, weights, query))


@inner
def _box_distances(
    boxes: Boxes, vector: int, coarse: Singles, weights: Weights | None, query: int
) -> Lanes:
    """The squared distances from a query to 32 boxes."""
    axes = boxes.low.shape[1]
    total = splat(0)
    for axis in range(axes):
        point, at = splat(coarse[query, axis]), vector * axes + axis
        nearest = minimum(maximum(point, load(boxes.low, at)), load(boxes.high, at))
        total = total + _square(nearest, coarse, weights, query, axis)
    return total


@inner
def _square(
    values: Lanes, coarse: Singles, weights: Weights | None, query: Any, axis: Any
) -> Lanes:
    """One axis's term in the squared distances from a query."""
    gap = values - splat(coarse[query, axis])
    return gap * (gap if weights is None else gap * splat(weights.coarse[query, axis]))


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
