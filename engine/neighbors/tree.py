"""The layout that a search scans: rows in blocks, blocks in branches, and a box around each.

A block holds 32 nearby rows, axis by axis, so one vector operation advances 32 distances.
A branch holds 32 nearby blocks, about what a core's own cache can keep.
"""

from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Ints, Singles, frozen, slices
from engine._compute.kernels import inner, kernel
from engine._compute.lanes import WIDTH, padded_rows
from engine._compute.threads import CORES, in_parallel

BRANCH = WIDTH * WIDTH  # rows
_MIN_PARALLEL_ROWS = 2**15  # rows
BOX_AXES = 16  # later axes hold too little variance to pay for their place in a box


class Boxes(NamedTuple):
    low: Singles  # (vectors, box axes, 32)
    high: Singles


class Tree(NamedTuple):
    """Slots with no row hold NaN, and so do boxes past the last block or branch."""

    rows: Ints  # the row in each slot
    blocks: Singles  # (blocks, axes, 32)
    labels: Singles  # of each slot
    block_boxes: Boxes  # one vector for each branch
    branch_boxes: Boxes


def build_tree(slots: Singles, labels: Ints) -> Tree:
    """`slots` are `blank_slots` that start with the points. They become the blocks, in place."""
    rows = _median_split_order(slots[: len(labels)])
    _permute(slots, rows)
    blocks = _in_lanes(slots)
    block_boxes = _enclose(blocks, blocks)
    slot_labels = frozen(padded_rows(labels[rows], np.nan), np.float32)
    return Tree(frozen(rows, np.int64), blocks, slot_labels, block_boxes, _enclose(*block_boxes))


def edited_tree(tree: Tree, places: Ints, more: Tree | None, labels: Ints) -> Tree:
    """With each row at its new place, or gone if that is -1, and the last rows in branches of
    their own. A box keeps its size, which may cost a needless visit but loses no row."""
    old, first = len(tree.blocks), len(tree.block_boxes.low) * WIDTH
    count, axes = first + (len(more.blocks) if more else 0), tree.blocks.shape[1]
    blocks = blank_slots(count * WIDTH, axes).reshape(count, axes, WIDTH)
    blocks[:old], blocks[old:first] = tree.blocks, np.nan
    rows, boxes = np.full(count * WIDTH, -1), tree.block_boxes
    rows[: len(tree.rows)] = np.append(places, -1)[tree.rows]
    block, lane = np.divmod(np.flatnonzero(rows[: len(tree.rows)] < 0), WIDTH)
    blocks[block, :, lane] = np.nan
    if more:
        blocks[first:] = more.blocks
        rows[first * WIDTH :][: len(more.rows)] = more.rows + len(labels) - len(more.rows)
        boxes = Boxes(*frozen(np.concatenate([boxes, more.block_boxes], axis=1), np.float32))
    slot_labels = frozen(np.where(rows < 0, np.nan, labels[rows]), np.float32)
    return Tree(
        rows=frozen(rows, np.int64),
        blocks=frozen(blocks, np.float32),
        labels=slot_labels,
        block_boxes=boxes,
        branch_boxes=_enclose(boxes.low, boxes.high),
    )


def blank_slots(count: int, axes: int) -> Singles:
    """Room for that many items in whole vectors, starting on a cache line. Padding is NaN."""
    size = (count + -count % WIDTH) * axes
    memory = np.zeros(size + 16, np.float32)
    slots = memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(-1, axes)
    slots[count:] = np.nan
    return slots


def _enclose(low: Singles, high: Singles) -> Boxes:
    """A box around each vector's 32 lanes, with the boxes laid out in lanes in turn."""
    shape = 2, -(-len(low) // WIDTH), min(low.shape[1], BOX_AXES), WIDTH
    corners = np.full(shape, np.nan, np.float32)
    _fit_boxes(low, high, corners)
    return Boxes(*frozen(corners, np.float32))


@kernel
def _fit_boxes(low: Singles, high: Singles, corners: Singles) -> None:
    for box in range(len(low)):
        for axis in range(corners.shape[2]):
            corners[0, box // WIDTH, axis, box % WIDTH] = np.nanmin(low[box, axis])
            corners[1, box // WIDTH, axis, box % WIDTH] = np.nanmax(high[box, axis])


def _in_lanes(slots: Singles) -> Singles:
    """(items, axes) → (vectors, axes, 32), in the same memory."""
    axes = slots.shape[1]
    before, after = slots.reshape(-1, WIDTH, axes), slots.reshape(-1, axes, WIDTH)
    for at in slices(len(before), 2**11 // axes + 1):
        after[at] = before[at].transpose(0, 2, 1).copy()
    return frozen(after, np.float32)


@kernel
def _permute(items: Singles, order: Ints) -> None:
    """`items[:] = items[order]`, one cycle at a time, with no second copy."""
    placed = np.zeros(len(order), np.bool_)
    for start in range(len(order)):
        slot = start
        while not placed[slot] and order[slot] != start:
            source, placed[slot] = order[slot], True
            for axis in range(items.shape[1]):
                items[slot, axis], items[source, axis] = items[source, axis], items[slot, axis]
            slot = source
        placed[slot] = True


def _median_split_order(points: Singles) -> Ints:
    """Halve the rows along their widest axis, again and again, in whole branches then blocks.
    Once there is a part for each core, the parts are halved in parallel."""
    order = np.arange(len(points))
    parts = _halve(points, order, max(_MIN_PARALLEL_ROWS, len(points) // CORES + BRANCH))
    in_parallel(lambda at: _halve(points, order[slice(*parts[at.start])], WIDTH), len(parts), 1)
    return order


@kernel
def _halve(points: Singles, order: Ints, most: int) -> list[tuple[int, int]]:
    """Reorder until no part has more than `most` rows. Gives each part's start and stop."""
    keys = np.empty(len(order), np.float32)
    spans, parts = [(0, len(order))], []
    while spans:
        start, stop = spans.pop()
        if stop - start <= most:
            parts.append((start, stop))
            continue
        unit = BRANCH if stop - start > BRANCH else WIDTH
        middle = start + ((stop - start - 1) // unit + 1) // 2 * unit
        axis = _widest_axis(points, order[start:stop])
        for slot in range(start, stop):
            keys[slot] = points[order[slot], axis]
        _select(keys, order, start, stop - 1, middle)
        spans.append((start, middle))
        spans.append((middle, stop))
    return parts


@inner
def _widest_axis(points: Singles, rows: Ints) -> int:
    """The axis of largest variance, judged on about 64 of the rows."""
    sample = rows[:: len(rows) // 64 + 1]
    widest, largest = 0, -1.0
    for axis in range(min(points.shape[1], BOX_AXES)):
        total = squares = 0.0
        for row in sample:
            value = points[row, axis] - points[rows[0], axis]
            total += value
            squares += value * value
        spread = squares - total * total / len(sample)
        if spread > largest:
            widest, largest = axis, spread
    return widest


@inner
def _select(keys: Singles, order: Ints, first: int, last: int, middle: int) -> None:
    """Hoare's selection: no key before `middle` ends up larger than one from there on."""
    while first < last:
        pivot, left, right = keys[(first + last) // 2], first, last
        while left <= right:
            while keys[left] < pivot:
                left += 1
            while keys[right] > pivot:
                right -= 1
            if left <= right:
                keys[left], keys[right] = keys[right], keys[left]
                order[left], order[right] = order[right], order[left]
                left += 1
                right -= 1
        if middle <= right:
            last = right
        elif middle >= left:
            first = left
        else:
            return
