"""What the caller knows: pairs that are the same or different, and some rows' entities."""

from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from engine._compute.arrays import Bools, Ints
from engine.linkage.clustering import Links, agglomerate
from engine.linkage.pairs import Pairs

UNKNOWN = -1


class Contradiction(NamedTuple):
    """The `rows` cannot be one, and yet the marks that say "same" join them."""

    pairs: list[int]  # the marks: that chain and, last, any that says the rows are different
    rows: tuple[int, int]
    reason: Literal["different", "entities", "source"]


class Marks(NamedTuple):
    ends: Ints  # (pairs, 2)
    same: Bools
    entities: Ints  # for each row, a code of its known entity, or -1

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls(np.empty((0, 2), np.int64), np.empty(0, bool), np.full(rows, -1))

    @property
    def links(self) -> Links:
        return Links(self.ends[:, 0], self.ends[:, 1], np.where(self.same, np.inf, -np.inf))

    @property
    def start(self) -> Ints:
        """A code for each row, which the rows of a known entity share."""
        rows = np.arange(len(self.entities))
        return np.where(self.entities >= 0, len(rows) + self.entities, rows)

    def take(self, marks: Ints | Bools) -> Self:
        return type(self)(self.ends[marks], self.same[marks], self.entities)

    def implied(self, sources: Ints, a: Ints, b: Ints) -> Ints:
        """Of each pair: 1 if the marks make it the same, 0 if different, or else `UNKNOWN`."""
        if not len(self.same) and self.entities.max(initial=-1) < 0:
            return np.full(len(a), UNKNOWN)
        groups = self._groups(sources)
        known = np.full(len(groups), -1)
        known[groups[self.entities >= 0]] = self.entities[self.entities >= 0]
        a, b, parted = groups[a], groups[b], Pairs.of(*groups[self.ends[~self.same].T])
        differ = (parted.find(a, b) >= 0) | ((known[a] >= 0) & (known[b] >= 0))
        return np.where(a == b, 1, np.where(differ, 0, UNKNOWN))

    def clashing(self, sources: Ints) -> Bools:
        """The marks that no clustering keeps. Of two that clash, "different" is kept, or else the
        earlier. They may still teach the judge."""
        if not len(self.same):
            return np.empty(0, bool)
        groups = self._groups(sources)
        return (groups[self.ends[:, 0]] == groups[self.ends[:, 1]]) != self.same

    def contradiction(self, sources: Ints, since: int = 0) -> Contradiction | None:
        """The first one. The marks before `since` may clash among themselves."""
        if rows := _two_of_a_source(np.flatnonzero(self.entities >= 0), self.entities, sources):
            return Contradiction([], rows, "source")
        earlier = np.flatnonzero(~self.take(np.arange(since)).clashing(sources))
        counted = np.append(earlier, np.arange(since, len(self.same)))
        marks = self.take(counted)
        if not len(clashing := np.flatnonzero(marks.clashing(sources))):
            return None
        found = marks._explained(int(clashing[0]), sources)
        return found._replace(pairs=counted[found.pairs].tolist())

    def _groups(self, sources: Ints) -> Ints:
        return agglomerate(self.links, self.start, self.entities, sources)

    def _explained(self, mark: int, sources: Ints) -> Contradiction:
        a, b = self.ends[mark].tolist()
        if not self.same[mark]:  # of one known entity, or of a row with itself
            return Contradiction([mark], (a, b), "entities")
        groups = self._groups(sources)
        is_joined = np.isin(groups, groups[[a, b]])
        is_within = is_joined[self.ends].all(axis=1)
        is_across = is_within & (groups[self.ends[:, 0]] != groups[self.ends[:, 1]])
        is_chain = is_within & ~is_across & self.same
        is_chain[mark] = True
        if len(parting := np.flatnonzero(is_across & ~self.same)):
            a, b = self.ends[parting[0]].tolist()
            return Contradiction([*self._chain(is_chain, a, b), parting[0]], (a, b), "different")
        rows = np.flatnonzero(is_joined)
        if twins := _two_of_a_source(rows, np.zeros_like(groups), sources):
            return Contradiction(self._chain(is_chain, *twins), twins, "source")
        known = rows[self.entities[rows] >= 0]
        a, b = (int(known[groups[known] == groups[end]][0]) for end in (a, b))
        return Contradiction(self._chain(is_chain, a, b), (a, b), "entities")

    def _chain(self, is_chain: Bools, a: int, b: int) -> list[int]:
        """The fewest of these marks that lead from one row to the other."""
        start, marks = self.start, np.flatnonzero(is_chain)
        ends, size = start[self.ends[marks]], start.max() + 1
        graph = coo_array((np.ones(len(marks)), ends.T), shape=(size, size)).tocsr()
        previous = breadth_first_order(graph, start[b], directed=False)[1]
        path = [start[a]]
        while path[-1] != start[b]:
            path.append(previous[path[-1]])
        by_ends = {frozenset(pair): mark for pair, mark in zip(ends.tolist(), marks, strict=True)}
        return [int(by_ends[frozenset(step)]) for step in pairwise(path)]


def _two_of_a_source(rows: Ints, groups: Ints, sources: Ints) -> tuple[int, int] | None:
    """Among these rows, two of one group and one source."""
    rows = rows[sources[rows] >= 0]
    rows = rows[np.lexsort((sources[rows], groups[rows]))]
    repeats = np.flatnonzero((np.diff(groups[rows]) == 0) & (np.diff(sources[rows]) == 0))
    return (int(rows[repeats[0]]), int(rows[repeats[0] + 1])) if len(repeats) else None
