"""The pairs whose answers would teach most: those nearest to even odds, about different rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.linkage.clustering import Links

_KEPT = 10_000


@dataclass(frozen=True, eq=False)
class Doubts:
    """The most doubtful first."""

    ends: Ints
    log_odds: Floats

    @classmethod
    def of(cls, links: Links) -> Self:
        doubt = np.abs(links.log_odds)
        kept = (
            np.argpartition(doubt, _KEPT)[:_KEPT] if len(doubt) > _KEPT else np.arange(len(doubt))
        )
        kept = kept[np.lexsort((kept, doubt[kept]))]
        return cls(np.c_[links.a[kept], links.b[kept]], links.log_odds[kept])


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
