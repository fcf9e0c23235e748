"""Leave-one-out hypothesis margins (Zou et al., Eq. 2)."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints, slices
from engine.neighbors import Index


@dataclass(frozen=True, eq=False)
class RowMargins:
    """One entry for each of `rows`. A row with no nearhit or no nearmiss has -1 there."""

    rows: Ints
    nearhits: Ints
    nearmisses: Ints
    hit_distances: Floats
    miss_distances: Floats

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(**{key: np.concatenate([getattr(part, key) for part in parts]) for key in names})

    def take(self, which: Bools) -> Self:
        return replace(
            self, **{each.name: getattr(self, each.name)[which] for each in fields(self)}
        )

    def renumbered(self, places: Ints) -> Self:
        """For a table in which each row has moved to its place, or has gone if that is -1."""
        places = np.append(places, -1)
        moved = {key: places[getattr(self, key)] for key in ("rows", "nearhits", "nearmisses")}
        return replace(self, **moved).take(moved["rows"] >= 0)

    def updated(self, index: Index, new: Ints) -> tuple["RowMargins", Ints]:
        """With the `new` rows of the index taken in. Also gives the rows that it measured: those,
        and each that has lost a neighbour or may have gained one."""
        stale = (self.nearhits < 0) | (self.nearmisses < 0) & index.labels.any()
        if len(new):
            added = Index(index.points[new], index.labels[new])
            hits, misses = added.sides(index.points[self.rows], index.labels[self.rows])
            stale |= hits.distances <= self.hit_distances
            stale |= (misses.distances <= self.miss_distances) & (misses.rows >= 0)
        rows = np.concatenate([self.rows[stale], new])
        if not len(rows):
            return self, rows
        return RowMargins.join([self.take(~stale), leave_one_out(index, rows)]), rows

    @cached_property
    def values(self) -> Floats:
        """NaN for a row that has no margin."""
        defined = (self.nearhits >= 0) & (self.nearmisses >= 0)
        blank = np.full(len(self.rows), np.nan)
        return np.subtract(self.miss_distances, self.hit_distances, out=blank, where=defined) / 2

    @property
    def known(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def mean(self) -> float:
        return float(self.known.mean())


def rows_with_margins(labels: Ints, groups: Ints) -> Ints:
    """The rows that have both a nearhit and a nearmiss outside their own group."""
    pairs = groups * (labels.max() + 1) + labels
    _, pair, pair_sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    hits = np.bincount(labels)[labels] - pair_sizes[pair]
    outside = len(labels) - np.bincount(groups)[groups]
    return np.flatnonzero((hits > 0) & (outside > hits))


def leave_one_out(index: Index, rows: Ints) -> RowMargins:
    """The margins of some of an index's rows, each against all the others."""
    parts = []
    for at in slices(len(rows), 25_000):  # a search copies its queries
        some = rows[at]
        hits, misses = index.sides(index.points[some], index.labels[some], index.groups[some])
        parts.append(RowMargins(some, hits.rows, misses.rows, hits.distances, misses.distances))
    return RowMargins.join(parts)
