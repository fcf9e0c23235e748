"""Decision trees as plain arrays, so that a file runs no code and outlives the library that grew
them. They split on the positions that `Terms` gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, frozen
from engine._compute.kernels import inner, kernel

LEVELS = 256  # that a split tells apart; the rarer ones go together
TERM, LEFT, RIGHT, BLANK, MASK = range(5)
_TOGETHER = 64  # rows that go down a tree while it is in the cache

Small = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Forest:
    """A child or a root is a split's number, or ~ a leaf's."""

    trees: Small  # (trees, 2): the root, and the output that it adds to
    splits: Small  # (splits, 5): the term, the children, a blank's child, and a mask's number or -1
    thresholds: Floats  # a position at or below goes left
    masks: NDArray[np.uint8]  # (masks, LEVELS / 8): the bits of the levels that go left
    leaves: Floats

    @classmethod
    def join(cls, forests: list[Self], weights: Floats) -> Self:
        """Their weighted sum."""
        parts: Any = [(np.empty((0, 2)), np.empty((0, 5)), [], np.empty((0, LEVELS // 8)), [])]
        splits = masks = leaves = 0
        for each, weight in zip(forests, weights, strict=True):
            if weight:
                trees, own = each.trees.copy(), each.splits.copy()
                for nodes in (trees[:, :1], own[:, LEFT:MASK]):
                    nodes += np.where(nodes < 0, -leaves, splits).astype(np.int32)
                own[own[:, MASK] >= 0, MASK] += masks
                parts.append((trees, own, each.thresholds, each.masks, weight * each.leaves))
                splits, masks = splits + len(own), masks + len(each.masks)
                leaves += len(each.leaves)
        return cls(*(np.concatenate(p).astype(t) for *p, t in zip(*parts, _TYPES, strict=True)))

    def add_to(self, scores: Floats, positions: Floats) -> None:
        arguments: list[Any] = [frozen(positions), *self.arrays, scores]
        descend(*arguments)

    @cached_property
    def arrays(self) -> list[Any]:
        """As a kernel takes them."""
        arrays: Any = self.trees, self.splits, self.thresholds, self.masks, self.leaves
        return [frozen(array, kind) for array, kind in zip(arrays, _TYPES, strict=True)]


_TYPES: Any = np.int32, np.int32, np.float64, np.uint8, np.float64


@inner
def child(
    position: float, node: int, splits: Small, thresholds: Floats, masks: NDArray[np.uint8]
) -> int:
    at = np.uint64(node)
    side = np.uint64(LEFT) + np.uint64(position > thresholds[at])
    if position != position:
        side = np.uint64(BLANK)
    elif splits[at, MASK] >= 0:
        level = min(int(position), LEVELS - 1)
        bits = masks[np.uint64(splits[at, MASK]), np.uint64(level >> 3)]
        side = np.uint64(RIGHT - (bits >> (level & 7) & 1))
    return int(splits[at, side])


@kernel
def descend(
    positions: Floats,
    trees: Small,
    splits: Small,
    thresholds: Floats,
    masks: NDArray[np.uint8],
    leaves: Floats,
    scores: Floats,
) -> None:
    """Several rows step down together, so that the processor overlaps their loads."""
    nodes, rows = np.empty(_TOGETHER, np.int32), np.empty(_TOGETHER, np.uint64)
    for first in range(0, len(positions), _TOGETHER):
        count = min(_TOGETHER, len(positions) - first)
        for tree in range(len(trees)):
            for row in range(count):
                nodes[row], rows[row] = trees[tree, 0], row
            active = count if trees[tree, 0] >= 0 else 0
            while active:
                staying = 0
                for place in range(active):
                    row = rows[np.uint64(place)]
                    node = np.uint64(nodes[row])
                    position = positions[np.uint64(first) + row, np.uint64(splits[node, TERM])]
                    nodes[row] = child(position, nodes[row], splits, thresholds, masks)
                    rows[np.uint64(staying)] = row
                    staying += nodes[row] >= 0
                active = staying
            for row in range(count):
                scores[first + row, trees[tree, 1]] += leaves[~nodes[row]]
