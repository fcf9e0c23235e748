"""The layout that a search scans: rows in blocks, blocks in branches, and a box around each.

A block holds 32 nearby rows, axis by axis, so one vector operation advances 32 distances.
A branch holds 32 nearby blocks, about what a core's own cache can keep.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Ints, Singles, frozen
from engine.lanes import WIDTH
from engine.parallel import inner, kernel

BRANCH = WIDTH * WIDTH  # rows
BOX_AXES = 16  # later axes hold too little variance to pay for their place in a box


class Boxes(NamedTuple):
    low: Singles  # (vectors, box axes, 32)
    high: Singles


class Tree(NamedTuple):
    """Slots past the last row hold NaN, and so do boxes past the last block or branch."""

    rows: Ints  # the row in each slot
    blocks: Singles  # (blocks, axes, 32)
    labels: Singles  # (blocks, 32)
    block_boxes: Boxes  # one vector for each branch
    branch_boxes: Boxes


def build_tree(points: Singles, labels: Ints) -> Tree:
    leading = np.ascontiguousarray(points[:, :BOX_AXES])
    rows = _median_split_order(leading)
    blocks = _in_lanes(points, rows)
    block_boxes = _enclose(blocks[:, :BOX_AXES], blocks[:, :BOX_AXES])
    slot_labels = _in_lanes(labels.astype(np.float32)[:, None], rows)
    return Tree(frozen(rows, np.int64), blocks, slot_labels, block_boxes, _enclose(*block_boxes))


def _enclose(low: Singles, high: Singles) -> Boxes:
    """A box around each vector's 32 lanes, with the boxes laid out in lanes in turn."""
    order = np.arange(len(low))
    return Boxes(
        _in_lanes(np.fmin.reduce(low, axis=2), order),
        _in_lanes(np.fmax.reduce(high, axis=2), order),
    )


def _in_lanes(items: Singles, order: Ints) -> Singles:
    """(items, axes) → (vectors, axes, 32), starting on a cache line."""
    shape = (-(-len(order) // WIDTH), items.shape[1], WIDTH)
    size = shape[0] * shape[1] * WIDTH
    memory = np.full(size + 16, np.nan, dtype=np.float32)
    vectors = memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(shape)
    _scatter(frozen(items, np.float32), order, vectors)
    return frozen(vectors, np.float32)


@kernel
def _scatter(items: Singles, order: Ints, vectors: Singles) -> None:
    for slot, item in enumerate(order):
        for axis in range(items.shape[1]):
            vectors[slot // WIDTH, axis, slot % WIDTH] = items[item, axis]


@kernel
def _median_split_order(points: Singles) -> Ints:
    """Halve the rows along their widest axis, again and again, in whole branches then blocks."""
    order = np.arange(len(points))
    keys = np.empty(len(points), np.float32)
    spans = [(0, len(points))]
    while spans:
        start, stop = spans.pop()
        if stop - start > WIDTH:
            unit = BRANCH if stop - start > BRANCH else WIDTH
            middle = start + ((stop - start - 1) // unit + 1) // 2 * unit
            axis = _widest_axis(points, order[start:stop])
            for slot in range(start, stop):
                keys[slot] = points[order[slot], axis]
            _select(keys, order, start, stop - 1, middle)
            spans.append((start, middle))
            spans.append((middle, stop))
    return order


@inner
def _widest_axis(points: Singles, rows: Ints) -> int:
    """The axis of largest variance, judged on about 64 of the rows."""
    sample = rows[:: len(rows) // 64 + 1]
    widest, largest = 0, -1.0
    for axis in range(points.shape[1]):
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
