"""Sets of pairs of rows, and a weighted sample that stands for all the pairs of a table."""

from typing import NamedTuple, Self

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints
from engine.linkage.cells import Cells

_SHIFT = 32


class Pairs(NamedTuple):
    """Each once and in order, with the lower row first."""

    a: Ints
    b: Ints

    @classmethod
    def of(cls, a: Ints, b: Ints) -> Self:
        """From pairs in any order, less those of a row with itself or with -1."""
        keys = distinct(_keys(a, b)[(a != b) & (a >= 0) & (b >= 0)])
        return cls(keys >> _SHIFT, keys & (2**_SHIFT - 1))

    @classmethod
    def found(cls, queries: Ints, rows: Ints) -> Self:
        """From a search's (queries, count) rows."""
        return cls.of(queries.repeat(rows.shape[1]), rows.ravel())

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.a)

    def take(self, at: Ints | Bools | slice) -> Self:
        return type(self)(self.a[at], self.b[at])

    def union(self, a: Ints, b: Ints) -> Self:
        return self.of(np.append(self.a, a), np.append(self.b, b))

    def find(self, a: Ints, b: Ints) -> Ints:
        """The place of each of these pairs, or -1."""
        keys, wanted = np.append(self.a << _SHIFT | self.b, 2**62), _keys(a, b)
        places = np.searchsorted(keys, wanted)
        return np.where(keys[places] == wanted, places, -1)


def distinct(keys: Ints) -> Ints:
    """`np.unique` for keys that are not negative, in a tenth of its time."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def _keys(a: Ints, b: Ints) -> Ints:
    return np.minimum(a, b) << _SHIFT | np.maximum(a, b)


def may_match(sources: Ints, a: Ints, b: Ints) -> Bools:
    return (sources[a] != sources[b]) | (sources[a] < 0)


def background(cells: Cells, candidates: Pairs, most: int, seed: int) -> tuple[Pairs, Floats]:
    """Pairs that are no candidates, each weighted by how many it stands for. Some are drawn among
    the rows that share a value, since random pairs seldom show what else such rows share. The
    weights are multiple importance sampling's balance heuristic."""
    rows, random = len(cells), np.random.default_rng(seed)
    draws = min(most // 2, 8 * rows)
    each = draws // cells.width + 1
    drawn = [random.integers(rows, size=(2, draws))]
    sizes = np.bincount(cells.values.ravel())
    for values in cells.values.T:
        order, a = np.argsort(values, kind="stable"), random.integers(rows, size=each)
        starts = np.searchsorted(values[order], values[a])
        drawn.append(np.array([a, order[starts + random.integers(sizes[values[a]])]]))
    pairs = Pairs.of(*np.hstack(drawn))
    pairs = pairs.take(may_match(cells.sources, *pairs) & (candidates.find(*pairs) < 0))
    shared = (cells.values[pairs.a] == cells.values[pairs.b]) / sizes[cells.values[pairs.a]]
    expected = 2 * (draws / rows + each * shared.sum(axis=1)) / rows
    return pairs, -1 / np.expm1(-expected)
