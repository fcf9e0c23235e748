"""The search kernel. It skips each branch, block and partial sum that is past a query's limit.

A tile of nearby queries goes through the tree together. Where boxes rule out much, this is a tree
search. Where they rule out nothing, it is a blocked matrix product that can stop early.
"""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Ints, Singles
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
from engine.neighbors import heap, shortlist
from engine.neighbors.problem import ANY_CLASS, SAME_CLASS, Problem, Weights
from engine.neighbors.shortlist import Shortlists
from engine.neighbors.tree import Boxes, Tree
from engine.parallel import inner, kernel

STRIDE = 8  # the fewest axes summed between two looks at the limit
_LONGEST_LEG = 8  # strides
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
def scan(tree: Tree, problem: Problem, weights: Weights | None, tile: Ints, homes: Ints) -> None:
    """Answer a tile of queries."""
    count, k = len(tile), problem.best_rows.shape[1]
    lists, seen = shortlist.blank(tile, k), np.zeros(count, np.int64)
    visit = _Visit(np.empty((count, WIDTH), np.float32), np.empty(count, np.int64))
    visitors, crowds = np.empty((WIDTH, count), np.int64), np.empty(WIDTH, np.int64)
    bounds = np.empty((count, len(tree.branch_boxes.low) * WIDTH), np.float32)
    remoteness, gaps = np.zeros(len(tree.block_boxes.low), np.float32), np.empty(WIDTH, np.float32)

    for at, query in enumerate(tile):  # the nearest blocks first, for a tight limit from the start
        boxes = _box_distances(tree.block_boxes, homes[query], problem.coarse, weights, query)
        store(gaps, 0, boxes)
        for _ in range(4 + k // 8):
            pending = at_most(boxes, splat(lists.limits[at])) & ~seen[at]
            if pending:
                lane, visitors[0, 0] = _smallest_of(gaps, pending), at
                seen[at] |= 1 << lane
                block = homes[query] * WIDTH + lane
                _visit(tree, block, visitors[0, :1], visit, lists, problem, weights)
        _bound_branches(tree, problem.coarse, weights, query, bounds[at])
        for branch in range(len(remoteness)):
            remoteness[branch] += bounds[at, branch]

    for branch in np.argsort(remoteness):
        crowds[:] = 0
        for at, query in enumerate(tile):
            if bounds[at, branch] <= lists.limits[at]:
                boxes = _box_distances(tree.block_boxes, branch, problem.coarse, weights, query)
                pending = at_most(boxes, splat(lists.limits[at]))
                pending &= ~seen[at] if branch == homes[query] else _ALL_LANES
                while pending:
                    lane = lowest_bit(pending)
                    pending &= pending - 1
                    visitors[lane, crowds[lane]] = at
                    crowds[lane] += 1
        for lane, crowd in enumerate(crowds):
            if crowd:
                block = branch * WIDTH + lane
                _visit(tree, block, visitors[lane, :crowd], visit, lists, problem, weights)

    for at, query in enumerate(tile):
        shortlist.prune(lists, at, problem)
        shortlist.decide(lists, at, problem, weights)
        heap.sort(problem.best_squares[query], problem.best_rows[query])


@inner
def _visit(
    tree: Tree,
    block: int,
    visitors: Ints,
    visit: _Visit,
    lists: Shortlists,
    problem: Problem,
    weights: Weights | None,
) -> None:
    """Every visitor takes one leg before any takes the next. So a leg stays in the nearest cache,
    the visitors' sums overlap in the processor, and one drops out with no branch taken. While few
    drop out, each leg is twice as long as the last."""
    crowd, strides = 0, tree.blocks.shape[1] // STRIDE
    for comer in visitors:
        store(visit.squares, comer, splat(0))
        visit.alive[comer] = _qualifying(tree, block, problem, lists.tile[comer])
        visitors[crowd] = comer
        crowd += visit.alive[comer] != 0
    start, leg = 0, 1
    while crowd and start < strides:
        staying, stop = 0, min(start + leg, strides)
        for place in range(0, crowd, 2):  # two share each load
            # Unsigned, so that numba adds no check for wrapping.
            one, other = np.uint64(visitors[place]), np.uint64(visitors[min(place + 1, crowd - 1)])
            query, partner = np.uint64(lists.tile[one]), np.uint64(lists.tile[other])
            first, second = load(visit.squares, one), load(visit.squares, other)
            for stride in range(start, stop):
                for step in range(STRIDE):
                    axis = np.uint64(stride * STRIDE + step)
                    values = load(tree.blocks, (block * strides + stride) * STRIDE + step)
                    first = first + _square(values, problem.coarse, weights, query, axis)
                    second = second + _square(values, problem.coarse, weights, partner, axis)
            visitors[np.uint64(staying)] = one
            staying += _stays(visit, lists, one, first)
            if other != one:
                visitors[np.uint64(staying)] = other
                staying += _stays(visit, lists, other, second)
        leg = min(2 * leg, _LONGEST_LEG) if 4 * staying > 3 * crowd else 1
        crowd, start = staying, stop
    rows = tree.rows[block * WIDTH :]
    for stayed in visitors[:crowd]:
        lanes, squares = visit.alive[stayed], visit.squares[stayed]
        shortlist.extend(lists, stayed, lanes, rows, squares, problem, weights)


@inner
def _stays(visit: _Visit, lists: Shortlists, at: Any, squares: Lanes) -> bool:
    store(visit.squares, at, squares)
    alive = visit.alive[at] = visit.alive[at] & at_most(squares, splat(lists.limits[at]))
    return alive != 0


@inner
def _qualifying(tree: Tree, block: int, problem: Problem, query: int) -> int:
    """The mask of a block's rows whose class the query wants."""
    if problem.wanted[query] == ANY_CLASS:
        return _ALL_LANES
    same = equal(load(tree.labels, block), splat(problem.query_labels[query]))
    return same if problem.wanted[query] == SAME_CLASS else same ^ _ALL_LANES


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
