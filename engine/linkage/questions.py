"""The pairs whose answers would teach most.

Most are the pairs nearest to even odds, which teach the judge. Every third is one on which the
judge and the entities disagree with much at stake, whose answer may split an entity or merge two.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from engine._compute.arrays import Floats, Ints
from engine.linkage.clustering import Links

_KEPT = 5000  # of each kind


@dataclass(frozen=True, eq=False)
class Doubts:
    """In the order in which to ask them."""

    ends: Ints
    log_odds: Floats

    @classmethod
    def of(cls, links: Links, clusters: Ints) -> Self:
        even, tense = _greatest(-np.abs(links.log_odds)), _greatest(_tensions(links, clusters))
        turns = np.append(np.arange(len(even)), 2 * np.arange(len(tense)) + 1.5)
        asked = np.append(even, tense)[np.argsort(turns)]
        asked = asked[np.sort(np.unique(asked, return_index=True)[1])]
        return cls(np.c_[links.a[asked], links.b[asked]], links.log_odds[asked])

    def renumbered(self, places: Ints) -> Self:
        """Without those of a row whose place is -1."""
        ends = places[self.ends]
        stays = (ends >= 0).all(axis=1)
        return type(self)(ends[stays], self.log_odds[stays])


def _tensions(links: Links, clusters: Ints) -> Floats:
    """The chance that the entities are wrong about a pair, times the pairs that would follow it:
    each row takes along those of its entity that it is linked to."""
    chances, is_together = expit(links.log_odds), clusters[links.a] == clusters[links.b]
    ends = np.append(links.a, links.b)
    following = 1 + np.bincount(ends, np.tile(chances * is_together, 2), len(clusters))
    return np.abs(is_together - chances) * following[links.a] * following[links.b]


def _greatest(scores: Floats) -> Ints:
    kept = (
        np.argpartition(-scores, _KEPT)[:_KEPT] if len(scores) > _KEPT else np.arange(len(scores))
    )
    return kept[np.lexsort((kept, -scores[kept]))]


def varied(clusters: Ints, limit: int) -> Ints:
    """Which to ask, of (pairs, 2) in order of doubt. No entity is asked about twice while there
    are others."""
    asked, first, rest = set[int](), list[int](), list[int]()
    for at, pair in enumerate(clusters.tolist()):
        if len(first) == limit:
            break
        if asked.isdisjoint(pair):
            asked.update(pair)
            first.append(at)
        else:
            rest.append(at)
    return np.array([*first, *rest][:limit], np.int64)
