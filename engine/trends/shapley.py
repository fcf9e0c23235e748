"""Interventional Shapley values of trees (Lundberg et al., 2020, "From local explanations to global
understanding with explainable AI for trees").

Against one background row, only the nodes that the two rows' mixtures can reach are visited. The
trees take the background rows in turn, which costs one row's work and averages over them all.
"""

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Ints
from engine._compute.kernels import kernel
from engine.trends.forest import TERM, Small, child

_OWN, _BACKGROUND = 1, 2  # whose cell a column has, on the way to a node


@kernel
def add_shapley_values(
    parts: Floats,
    positions: Floats,
    background: Floats,
    columns: Ints,
    trees: Small,
    splits: Small,
    thresholds: Floats,
    masks: NDArray[np.uint8],
    leaves: Floats,
) -> None:
    """Adds to `parts` (rows, columns, outputs). `columns` has each term's."""
    width = parts.shape[1]
    source, path = np.zeros(width, np.int8), np.empty(width, np.int64)
    forks = np.empty((width, 3), np.int64)  # the background's child, `depth` and `owned`
    turns = np.zeros(parts.shape[2], np.int64)
    for tree in range(len(trees)):
        output = trees[tree, 1]
        other = turns[output] % len(background)
        turns[output] += 1
        for row in range(len(positions)):
            node, depth, owned, waiting = int(trees[tree, 0]), 0, 0, 0
            while True:
                while node >= 0:
                    term = np.uint64(splits[np.uint64(node), TERM])
                    own = child(positions[row, term], node, splits, thresholds, masks)
                    theirs = child(background[other, term], node, splits, thresholds, masks)
                    column = columns[term]
                    taken = source[np.uint64(column)]
                    if own != theirs and not taken:
                        forks[waiting, 0], forks[waiting, 1] = theirs, depth
                        forks[waiting, 2] = owned
                        source[column], path[depth] = _OWN, column
                        depth, owned, waiting = depth + 1, owned + 1, waiting + 1
                    node = theirs if taken == _BACKGROUND else own
                # The leaf needs `owned` columns to have joined, and the rest of the path not to.
                # Its share is its value times owned! (depth − owned)! / depth!.
                share = leaves[~node]
                for count in range(1, owned + 1):
                    share *= count / (depth - owned + count)
                gain, loss = share / owned, -share / (depth - owned)
                for step in range(depth):
                    column = np.uint64(path[step])
                    parts[row, column, output] += gain if source[column] == _OWN else loss
                kept = forks[waiting - 1, 1] + 1 if waiting else 0
                for step in range(kept, depth):
                    source[np.uint64(path[step])] = 0
                if not waiting:
                    break
                waiting -= 1
                node, depth, owned = forks[waiting, 0], kept, forks[waiting, 2]
                source[path[depth - 1]] = _BACKGROUND
