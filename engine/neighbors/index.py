"""Exact nearest-neighbour search."""

from typing import NamedTuple

import numpy as np

from engine.arrays import LARGEST_VALUE, Floats, Ints, Singles, frozen, slices
from engine.errors import InvalidData
from engine.neighbors import scan
from engine.neighbors.tree import build_tree
from engine.parallel import CORES, in_parallel

_TILE = 128  # queries that share one pass over the tree
_SAMPLE = 2048  # rows that place the centre and the principal axes
_WIDEST_ROTATED = 1024  # past this many axes, finding the principal ones costs more than it saves


class Neighbors(NamedTuple):
    """Nearest first. Where too few rows qualify, the rest are row -1 at an infinite distance."""

    rows: Ints
    distances: Floats


class Index:
    """Rows laid out for search. Answers equal a float64 brute force, with ties to the lowest row.

    `labels` serve `nearhits` and `nearmisses`. Rows that share one of `groups` are left out
    together; by default each row is its own group. Only an index with `keep_axes` can weight them.
    """

    def __init__(
        self,
        points: Floats,
        labels: Ints | None = None,
        groups: Ints | None = None,
        *,
        keep_axes: bool = False,
    ) -> None:
        self.points = frozen(points)
        count, width = self.points.shape
        self.labels = frozen(np.zeros(count) if labels is None else labels, np.int64)
        self.groups = frozen(np.arange(count) if groups is None else groups, np.int64)

        sample = self.points[:: count // _SAMPLE + 1]
        self._centre = sample.mean(axis=0)
        extent = np.ptp(self.points, axis=0).max()
        self._scale = float(2.0 ** -np.clip(np.frexp(extent)[1], -500, 500))
        self._rotation = None
        if not keep_axes and scan.STRIDE < width <= min(_WIDEST_ROTATED, count // 4):
            # Principal axes put most of each distance in the first terms of its sum.
            centred = (sample - self._centre) * self._scale
            self._rotation = np.linalg.eigh(centred.T @ centred)[1][:, ::-1].copy()
        self._tree = build_tree(self._coarsen(self.points)[0], self.labels)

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

    def margins(self, queries: Floats, labels: Ints) -> Floats:
        """Zou et al., Eq. 2, for new rows that are taken to have these labels."""
        nothing = np.full(len(queries), -1)
        hits = self._search(queries, 1, scan.SAME_CLASS, labels, nothing)
        misses = self._search(queries, 1, scan.OTHER_CLASS, labels, nothing)
        return (misses.distances[:, 0] - hits.distances[:, 0]) / 2

    def _search(
        self,
        points: Floats,
        k: int,
        wanted: int,
        labels: Ints,
        groups: Ints,
        axis_weights: Floats | None = None,
    ) -> Neighbors:
        count, tree = len(points), self._tree
        coarse, norms = self._coarsen(points)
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
            assert self._rotation is None, "weights need an index that keeps its axes"
            coarse_weights = np.zeros_like(coarse)
            coarse_weights[:, : points.shape[1]] = axis_weights
            weights = scan.Weights(frozen(axis_weights), coarse_weights)
        rows = scan.Rows(self.points, self.groups, self._scale)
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
        return Neighbors(found.rows, np.sqrt(found.squares) / self._scale)

    def _coarsen(self, points: Floats) -> tuple[Singles, Floats]:
        """Points in the tree's coordinates, padded to whole strides, and their norms there."""
        count, width = points.shape
        coarse = np.zeros((count, width + -width % scan.STRIDE), np.float32)
        norms = np.empty(count)
        for at in slices(count, 2**18 // width + 1):
            with np.errstate(over="ignore"):
                centred = (points[at] - self._centre) * self._scale
                norms[at] = np.sqrt(np.einsum("ij,ij->i", centred, centred))
            if not norms[at].max() < LARGEST_VALUE:
                row = at.start + np.argmax(norms[at])
                raise InvalidData(
                    f"Row {row} is so far from the others that its distance overflows."
                )
            rotated = centred if self._rotation is None else centred @ self._rotation
            # Clipping only shortens a distance, so it never rules a row out by mistake.
            coarse[at, :width] = rotated.clip(-1e15, 1e15)
        return coarse, norms
