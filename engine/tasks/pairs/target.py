"""Which rows are paired, and whether each pair is the same."""

import reprlib
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine._compute.arrays import Bools, Floats, Ints
from engine.errors import InvalidData
from engine.spaces import Metric, Space
from engine.tables import Dataset, Ids, MarkedPair, Target, spelling

_LONGEST_CHAIN = 0.1  # of the rows


@dataclass(frozen=True, eq=False)
class Pairs(Target):
    rows: int
    ends: Ints  # (pairs, 2), by the rows' places
    same: Bools

    @classmethod
    def read(cls, marked: list[MarkedPair], ids: Ids | None, rows: int) -> Self:
        places: dict[str, int] = {}
        for row in range(rows):
            name = row if ids is None else ids[row]
            if name is not None and places.setdefault(spelling(name), row) != row:
                raise InvalidData(
                    f"Two rows have the id {reprlib.repr(name)}, so `pairs` cannot name one."
                )
        ends = np.empty((len(marked), 2), np.int64)
        for at, pair in enumerate(marked):
            for side, name in enumerate((pair.a, pair.b)):
                if spelling(name) not in places:
                    what = "number" if ids is None else "id"
                    raise InvalidData(
                        f"Pair {at} names {reprlib.repr(name)}, but no row has that {what}."
                    )
                ends[at, side] = places[spelling(name)]
        pairs = cls(rows, ends, np.array([pair.same for pair in marked], bool))
        if not pairs.varies:
            raise InvalidData("`pairs` needs some that are the same, and some that are different.")
        return pairs

    def __len__(self) -> int:
        return self.rows

    @property
    def strata(self) -> Ints:
        """Any two will do, since no row is needed more than another."""
        return np.arange(self.rows) % 2

    @property
    def varies(self) -> bool:
        return 0 < self.same.sum() < len(self.same)

    def take(self, rows: Ints) -> Self:
        """A pair stays only if both its rows do."""
        places = np.full(self.rows, -1)
        places[rows] = np.arange(len(rows))
        whole = np.all(places[self.ends] >= 0, axis=1)
        return type(self)(len(rows), places[self.ends[whole]], self.same[whole])

    def joined(self, more: Any) -> Self:
        ends = np.vstack([self.ends, more.ends + self.rows])
        return type(self)(self.rows + more.rows, ends, np.append(self.same, more.same))

    def sample(self, rows: Ints, most: int, seed: int) -> Ints:
        """A sample of the rows would lose most of the pairs."""
        return rows

    def units(self, groups: Ints) -> Ints:
        """Paired rows stay together, so that no pair is lost, unless chains of pairs join much of
        the table."""
        first, second = groups[self.ends.T]
        size = groups.max() + 1
        links = coo_array((np.ones(len(first), bool), (first, second)), shape=(size, size))
        chains = connected_components(links, directed=False)[1][groups]
        return chains if np.bincount(chains).max() <= _LONGEST_CHAIN * self.rows else groups


def pairs_of(data: Dataset) -> Pairs:
    return cast(Pairs, data.target)


def pair_distances(space: Space, data: Dataset, metric: Metric | None = None) -> Floats:
    first, second = pairs_of(data).ends.T
    return space.apart(data.values[first], data.values[second], metric)
