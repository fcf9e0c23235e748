"""Exact nearest-neighbour search."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Floats, Ints, frozen
from engine._compute.threads import in_parallel, share
from engine.neighbors.layout import Layout
from engine.neighbors.scan import nearest_branches, scan
from engine.neighbors.search import ANY_CLASS, OTHER_CLASS, SAME_CLASS, Search, Weights
from engine.neighbors.shortlist import ROUNDING
from engine.neighbors.tree import BRANCH

_MIN_TILE, _MAX_TILE = 4, 128  # queries that share one pass over the tree
_MIN_TILE_WORK = 2**21  # queries × rows × axes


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
        return self._search(queries, k, ANY_CLASS, nothing, groups, weights)

    def nearest_of(self, queries: Floats, label: int, k: int) -> Neighbors:
        labels, groups = np.full(len(queries), label), np.full(len(queries), -1)
        return self._search(queries, k, SAME_CLASS, labels, groups)

    def nearhits(self, rows: Ints, k: int = 1) -> Neighbors:
        """For each of the index's own `rows`, the nearest others of its class."""
        labels, groups = self.labels[rows], self.groups[rows]
        return self._search(self.points[rows], k, SAME_CLASS, labels, groups)

    def nearmisses(self, rows: Ints, k: int = 1) -> Neighbors:
        """For each of the index's own `rows`, the nearest of another class."""
        labels, groups = self.labels[rows], self.groups[rows]
        return self._search(self.points[rows], k, OTHER_CLASS, labels, groups)

    def sides(
        self, queries: Floats, labels: Ints, leave_out: Ints | None = None
    ) -> tuple[Neighbors, Neighbors]:
        """The nearhit and the nearmiss of points that have these labels, in one search."""
        groups = np.full(len(queries), -1) if leave_out is None else leave_out
        if self._one_label and np.all(labels == self.labels[0]):  # no nearmiss can exist
            hits = self._search(queries, 1, ANY_CLASS, labels, groups)
            none = Neighbors(np.full(len(queries), -1), np.full(len(queries), np.inf))
            return Neighbors(hits.rows[:, 0], hits.distances[:, 0]), none
        wanted = np.tile([SAME_CLASS, OTHER_CLASS], len(queries))
        found = self._search(
            queries.repeat(2, axis=0), 1, wanted, labels.repeat(2), groups.repeat(2)
        )
        rows, distances = (both.reshape(-1, 2).T for both in found)
        return Neighbors(rows[0], distances[0]), Neighbors(rows[1], distances[1])

    @cached_property
    def _one_label(self) -> bool:
        return not np.ptp(self.labels)

    def _search(
        self,
        points: Floats,
        k: int,
        wanted: int | Ints,
        labels: Ints,
        groups: Ints,
        axis_weights: Floats | None = None,
    ) -> Neighbors:
        count, frame, tree = len(points), self.layout.frame, self.layout.tree
        coarse = np.zeros((count, frame.axes), np.float32)
        norms = frame.coarsen(points, coarse)
        coarse, weights = frozen(coarse, np.float32), None
        search = Search(
            points=self.points,
            groups=self.groups,
            scale=frame.scale,
            queries=frozen(points),
            coarse=coarse,
            slack=2 * ROUNDING * norms + 1e-18,  # the floor covers squares that underflow float32
            query_labels=frozen(labels, np.int64),
            query_groups=frozen(groups, np.int64),
            wanted=np.full(count, wanted),
            best_squares=np.full((count, k), np.inf),
            best_rows=np.full((count, k), -1),
        )
        if axis_weights is not None:
            assert frame.rotation is None, "weights need an index that keeps its axes"
            weights = Weights(frozen(axis_weights), np.zeros_like(coarse))
            weights.coarse[:, : points.shape[1]] = axis_weights

        homes = np.zeros(count, np.int64)
        if len(self.points) > BRANCH:
            in_parallel(lambda at: nearest_branches(tree, coarse[at], homes[at]), count, 4096)
        order = np.argsort(homes, kind="stable")
        # A tile must hold enough work to be worth handing to another core.
        size = max(share(count, _MAX_TILE), _MIN_TILE, _MIN_TILE_WORK // self.points.size)
        in_parallel(lambda at: scan(tree, search, weights, order[at], homes), count, size)
        return Neighbors(search.best_rows, np.sqrt(search.best_squares) / frame.scale)
