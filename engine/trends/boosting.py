"""Gradient boosting: each round adds a tree for each output, fitted to the loss's gradient."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine._compute.arrays import Floats, Ints, Singles
from engine._compute.kernels import kernel
from engine.trends.bins import Bins
from engine.trends.forest import LEVELS, MASK, TERM, Forest, Small, descend
from engine.trends.growing import Growth, Nodes, grow
from engine.trends.links import Link


class Booster:
    """`scores` are (rows, outputs) before any tree. Only the `grown` outputs get trees."""

    def __init__(
        self,
        *,
        bins: Bins,
        link: Link,
        outputs: Floats,
        scores: Floats,
        weights: Floats | None,
        grown: Sequence[int] | Ints,
        growth: Growth,
        max_rounds: int,
        seed: int,
    ) -> None:
        self._bins, self._link, self._growth = bins, link, growth
        # By column, since numpy is slow to reduce short contiguous rows.
        self._outputs, self._scores = np.asfortranarray(outputs), np.array(scores, order="F")
        self._weights = None if weights is None else weights[:, None]
        self._rng, self._rounds = np.random.default_rng(seed), 0
        self._trees = np.empty((max_rounds, len(grown), 2), np.int32)
        self._trees[..., 1] = grown
        self._used = np.zeros((max_rounds + 1, 2), np.int64)  # splits and leaves, by round
        room = max_rounds * len(grown) * growth.max_leaves  # pages cost nothing until written
        self._nodes = Nodes(
            splits=np.empty((room, 5), np.int32),
            thresholds=np.empty(room),
            masks=np.zeros((room, LEVELS // 8), np.uint8),
            leaves=np.empty(room),
            gains=np.empty(room),
            used=np.zeros(2, np.int64),
        )
        self._histograms = np.empty((growth.max_leaves, bins.starts[-1], 2), np.float32)

    def __iter__(self) -> Iterator[int]:
        """Grows a round at each step, and gives how many there are."""
        for trees in self._trees[self._rounds :]:
            expected = self._link.expected(self._scores)
            gradient, hessian = expected - self._outputs, self._link.variance(expected)
            if self._weights is not None:
                gradient, hessian = gradient * self._weights, hessian * self._weights
            room = self._histograms, self._nodes, self._scores.T
            _grow_round(trees, self._bins, gradient.T, hessian.T, self._growth, self._rng, *room)
            self._rounds += 1
            self._used[self._rounds] = self._nodes.used
            yield self._rounds

    def add_latest_to(self, scores: Floats, positions: Floats) -> None:
        """The last round's trees, on some other rows."""
        nodes, trees = self._nodes, self._trees[self._rounds - 1]
        descend(positions, trees, nodes.splits, nodes.thresholds, nodes.masks, nodes.leaves, scores)

    def forest(self, rounds: int) -> Forest:
        """Of the first so many rounds."""
        nodes, (splits, leaves) = self._nodes, self._used[rounds]
        own = nodes.splits[:splits].copy()
        masked = np.flatnonzero(own[:, MASK] >= 0)
        own[masked, MASK] = np.arange(len(masked))
        return Forest(
            trees=self._trees[:rounds].reshape(-1, 2),
            splits=own,
            thresholds=nodes.thresholds[:splits].copy(),
            masks=nodes.masks[masked],
            leaves=nodes.leaves[:leaves].copy(),
        )

    def gains(self, rounds: int) -> Floats:
        """By term. Only greedy trees count theirs."""
        nodes, splits, terms = self._nodes, self._used[rounds, 0], self._bins.codes.shape[1]
        return np.bincount(nodes.splits[:splits, TERM], nodes.gains[:splits], terms).astype(float)


@kernel
def _grow_round(
    trees: Small,
    bins: Bins,
    gradient: Floats,
    hessian: Floats,
    growth: Growth,
    rng: np.random.Generator,
    histograms: Singles,
    nodes: Nodes,
    scores: Floats,
) -> None:
    """The gradient, the hessian and the scores are (outputs, rows)."""
    for tree in trees:
        at = tree[1]
        tree[0] = grow(bins, gradient[at], hessian[at], growth, rng, histograms, nodes, scores[at])
