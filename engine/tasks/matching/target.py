"""Which entity each row is in, and the pairs that were marked."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints
from engine.tables import Dataset, Target


@dataclass(frozen=True, eq=False)
class Patch:
    """How a version's entities differ from its base's. It has all of the version's marks."""

    rows: Ints  # by their places in the version
    ids: Ints
    probabilities: Floats
    next_id: int
    ends: Ints
    same: Bools


@dataclass(frozen=True, eq=False)
class Entities(Target):
    ids: Ints  # each row's entity, or -1 until it has one
    probabilities: Floats  # that the row is in the right one
    next_id: int  # no id is used twice
    ends: Ints  # (marks, 2), by the rows' places, the lower first
    same: Bools

    @classmethod
    def unknown(cls, rows: int) -> Self:
        no_marks = np.empty((0, 2), np.int64), np.empty(0, bool)
        return cls(np.full(rows, -1), np.zeros(rows), 0, *no_marks)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def strata(self) -> Ints:
        return self.ids

    @property
    def varies(self) -> bool:
        return len(self) > 1

    @property
    def row_sizes(self) -> Ints:
        """For each row, how many rows its entity has."""
        return np.bincount(self.ids)[self.ids]

    def labels_at(self, rows: Ints) -> list[int | None]:
        return [None if entity < 0 else entity for entity in self.ids[rows].tolist()]

    def take(self, rows: Ints) -> Self:
        """A mark stays only if both its rows do."""
        places = np.full(len(self), -1)
        places[rows] = np.arange(len(rows))
        taken = replace(self, ids=self.ids[rows], probabilities=self.probabilities[rows])
        return taken.with_marks(*self.marks_at(places))

    def joined(self, more: Any) -> Self:
        return type(self)(
            ids=np.concatenate([self.ids, more.ids]),
            probabilities=np.concatenate([self.probabilities, more.probabilities]),
            next_id=max(self.next_id, more.next_id),
            ends=np.vstack([self.ends, more.ends + len(self)]),
            same=np.concatenate([self.same, more.same]),
        )

    def marks_at(self, places: Ints) -> tuple[Ints, Bools]:
        """The marks once each row has moved to its place, or has gone if that is -1."""
        ends = places[self.ends]
        whole = np.all(ends >= 0, axis=1)
        return ends[whole], self.same[whole]

    def with_marks(self, ends: Ints, same: Bools) -> Self:
        return replace(self, ends=np.sort(ends, axis=1), same=same)

    def clustered(self, clusters: Ints, probabilities: Floats) -> Self:
        """With these clusters as its entities, which inherit the ids that their rows have."""
        ids, next_id = inherited_ids(self.ids, clusters, self.next_id)
        return replace(self, ids=ids, probabilities=probabilities, next_id=next_id)

    def patch_from(self, base: Self, places: Ints) -> Patch:
        stayed = np.flatnonzero(places >= 0)
        now = places[stayed]
        is_alike = self.ids[now] == base.ids[stayed]
        is_alike &= self.probabilities[now] == base.probabilities[stayed]
        rows = now[~is_alike]
        changes = self.ids[rows], self.probabilities[rows]
        return Patch(rows, *changes, self.next_id, self.ends, self.same)

    def patched(self, patch: Patch) -> Self:
        ids, probabilities = self.ids.copy(), self.probabilities.copy()
        ids[patch.rows], probabilities[patch.rows] = patch.ids, patch.probabilities
        return type(self)(ids, probabilities, patch.next_id, patch.ends, patch.same)


def entities_of(data: Dataset) -> Entities:
    return cast(Entities, data.target)


def inherited_ids(old: Ints, clusters: Ints, next_id: int) -> tuple[Ints, int]:
    """Each row's entity id, and the next that is free. An old id goes to the cluster with the most
    of its rows, or on a tie with its first row. A cluster that gets several keeps the oldest, and
    those that get none are numbered in the order of their first rows."""
    rows, count = len(old), int(clusters.max()) + 1
    named = np.flatnonzero(old >= 0)
    parts, firsts, sizes = np.unique(
        old[named] * count + clusters[named], return_index=True, return_counts=True
    )
    part_ids, part_clusters = np.divmod(parts, count)
    claims, strongest = sizes * rows - firsts, np.zeros(next_id, np.int64)
    np.maximum.at(strongest, part_ids, claims)
    won = claims == strongest[part_ids]
    ids = np.full(count, next_id)
    np.minimum.at(ids, part_clusters[won], part_ids[won])

    fresh, firsts = np.unique(clusters[ids[clusters] == next_id], return_index=True)
    ids[fresh[np.argsort(firsts)]] = next_id + np.arange(len(fresh))
    return ids[clusters], next_id + len(fresh)
