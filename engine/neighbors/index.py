"""Exact nearest-neighbour search."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Ints, frozen
from engine.neighbors import scan
from engine.neighbors.layout import Layout
from engine.parallel import CORES, in_parallel

_TILE = 128  # queries that share one pass over the tree


class Neighbors(NamedTuple):
    """Nearest first. Where too few rows qualify, the rest are row -1 at an infinite distance."""

    rows: Ints
    distances: Floats


class Index:
    """Rows laid out for search. Answers equal a float64 brute force, with ties to the lowest row.

    `labels` serve `nearhits` and `nearmisses`. Rows that share one of `groups` are left out
    together; by default each row is its own group.
    """

    def __init__(
        self,
        points: Floats,
        labels: Ints | None = None,
        groups: Ints | None = None,
        layout: Layout | None = None,
    ) -> None:
        self.points, count = frozen(points), len(points)
        self.labels = frozen(np.zeros(count) if labels is None else labels, np.int64)
        self.groups = frozen(np.arange(count) if groups is None else groups, np.int64)
        self.layout = layout or Layout.of(self.points, self.labels)

    def nearest(
        self,
        queries: Floats,
        k: int = 1,
        *,
        leave_out: Ints | None = None,
        weights: Floats | None = None,
    ) -> Neighbors:
        """The k rows nearest to each query, passing over the group that `leave_out` gives it.

        With `weights` (queries × axes, each at most 1), the distance is √Σ wⱼ(xⱼ − qⱼ)².
        """
        nothing = np.full(len(queries), -1)
        groups = nothing if leave_out is None else leave_out
        return self._search(queries, k, scan.ANY_CLASS, nothing, groups, weights)

    def nearhits(self, rows: Ints, k: int = 1) -> Neighbors:
        """For each of the index's own `rows`, the nearest others of its class."""
        labels, groups = self.labels[rows], self.groups[rows]
        return self._search(self.points[rows], k, scan.SAME_CLASS, labels, groups)

    def nearmisses(self, rows: Ints, k: int = 1) -> Neighbors:
        """For each of the index's own `rows`, the nearest of another class."""
        labels, groups = self.labels[rows], self.groups[rows]
        return self._search(self.points[rows], k, scan.OTHER_CLASS, labels, groups)

    def sides(self, queries: Floats, labels: Ints) -> tuple[Floats, Floats]:
        """How far the nearhit and the nearmiss are from new rows that have these labels."""
        nothing = np.full(len(queries), -1)
        hits = self._search(queries, 1, scan.SAME_CLASS, labels, nothing)
        misses = self._search(queries, 1, scan.OTHER_CLASS, labels, nothing)
        return hits.distances[:, 0], misses.distances[:, 0]

    def _search(
        self,
        points: Floats,
        k: int,
        wanted: int,
        labels: Ints,
        groups: Ints,
        axis_weights: Floats | None = None,
    ) -> Neighbors:
        count, frame, tree = len(points), self.layout.frame, self.layout.tree
        coarse, norms = frame.coarsen(points)
        queries = scan.Queries(
            frozen(points),
            frozen(coarse, np.float32),
            2 * scan.ROUNDING * norms + 1e-18,  # the floor covers squares that underflow float32
            frozen(labels, np.int64),
            frozen(groups, np.int64),
            wanted,
        )
        weights = None
        if axis_weights is not None:
            assert frame.rotation is None, "weights need an index that keeps its axes"
            coarse_weights = np.zeros_like(coarse)
            coarse_weights[:, : points.shape[1]] = axis_weights
            weights = scan.Weights(frozen(axis_weights), coarse_weights)
        rows = scan.Rows(self.points, self.groups, frame.scale)
        found = scan.Found(
            np.full((count, k), np.inf), np.full((count, k), -1), np.full(count, np.inf, np.float32)
        )

        homes = np.empty(count, np.int64)
        in_parallel(
            lambda at: scan.nearest_branches(tree, queries, at.start, homes[at]), count, 4096
        )
        order = np.argsort(homes, kind="stable")
        in_parallel(
            lambda at: scan.scan(tree, rows, queries, weights, order[at], homes, found),
            count,
            min(_TILE, max(16, -(-count // CORES))),
        )
        return Neighbors(found.rows, np.sqrt(found.squares) / frame.scale)
