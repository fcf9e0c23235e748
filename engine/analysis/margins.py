"""Leave-one-out hypothesis margins (Zou et al., Eq. 2) and their distribution."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine.arrays import Bools, Floats, Ints, slices
from engine.neighbors import Index

_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_CDF_POINTS = 256


@dataclass(frozen=True, eq=False)
class Margins:
    """One entry for each of `rows`. A row with no nearhit or no nearmiss has -1 there."""

    rows: Ints
    nearhits: Ints
    nearmisses: Ints
    hit_distances: Floats
    miss_distances: Floats

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

    def take(self, which: Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def renumbered(self, places: Ints) -> Self:
        """For a table in which each row has moved to its place, or has gone if that is -1."""
        places = np.append(places, -1)
        moved = {key: places[getattr(self, key)] for key in ("rows", "nearhits", "nearmisses")}
        return replace(self, **moved).take(moved["rows"] >= 0)

    def updated(self, index: Index, new: Ints) -> tuple["Margins", Ints]:
        """With the `new` rows of the index taken in. Also gives the rows that it measured: those,
        and each that has lost a neighbour or may have gained one."""
        stale = (self.nearhits < 0) | (self.nearmisses < 0)
        if len(new):
            newcomers = Index(index.points[new], index.labels[new])
            hits, misses = newcomers.sides(index.points[self.rows], index.labels[self.rows])
            stale |= hits.distances <= self.hit_distances
            stale |= misses.distances <= self.miss_distances
        if not len(rows := np.concatenate([self.rows[stale], new])):
            return self, rows
        return Margins.join([self.take(~stale), leave_one_out(index, rows)]), rows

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


def leave_one_out(index: Index, rows: Ints) -> Margins:
    """The margins of some of an index's rows, each against all the others."""
    parts = []
    for at in slices(len(rows), 25_000):  # a search copies its queries
        some = rows[at]
        hits, misses = index.sides(index.points[some], index.labels[some], index.groups[some])
        parts.append(Margins(some, hits.rows, misses.rows, hits.distances, misses.distances))
    return Margins.join(parts)


@dataclass(frozen=True)
class Summary:
    """Every figure is null where no row has a margin."""

    mean: float | None
    variance: float | None
    min: float | None
    max: float | None
    negative_fraction: float | None
    quantiles: dict[str, float | None]

    @classmethod
    def of(cls, margins: Floats) -> Self:
        if not len(margins):
            return cls(None, None, None, None, None, {str(q): None for q in _QUANTILES})
        return cls(
            mean=float(margins.mean()),
            variance=float(margins.var()),
            min=float(margins.min()),
            max=float(margins.max()),
            negative_fraction=float(np.mean(margins < 0)),
            quantiles={str(q): float(np.quantile(margins, q)) for q in _QUANTILES},
        )


@dataclass(frozen=True)
class Cdf:
    """The share of rows whose margin is at most each `margin`, at up to 256 points."""

    margin: list[float]
    fraction: list[float]

    @classmethod
    def of(cls, margins: Floats) -> Self:
        ordered = np.sort(margins)
        ranks = np.linspace(0, len(ordered) - 1, min(len(ordered), _CDF_POINTS))
        points = np.unique(ordered[ranks.round().astype(int)])
        counts = np.searchsorted(ordered, points, side="right")
        return cls(points.tolist(), (counts / max(len(ordered), 1)).tolist())


@dataclass(frozen=True)
class Distribution:
    summary: Summary
    cdf: Cdf

    @classmethod
    def of(cls, margins: Floats) -> Self:
        return cls(Summary.of(margins), Cdf.of(margins))
