"""What else each record of a pair could be matched with.

A pair's lead over its rivals is the papers' margin, which a judge of one pair at a time lacks.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints, Singles, frozen
from engine._compute.kernels import kernel
from engine.linkage.pairs import Pairs, distinct

SIMILARITY, LOG_ODDS, CLAIM = range(3)
"""The scores by which rivals are ranked. A claim is a rival's log-odds, less what the rival's own
other suitors take from them."""

_SURE = 25.0  # a log-odds past which sums lose their smaller terms
_ROUNDS = 12
_SOURCE_BITS = 24


def bounded(log_odds: Floats) -> Floats:
    return _SURE * np.tanh(log_odds / _SURE)


def seats(rows: Ints, sources: Ints) -> Ints:
    """A row has one seat for each source, for which that source's records compete."""
    return rows << _SOURCE_BITS | sources + 1


class Contest:
    """A row has at most one match in each other source. Belief propagation shares each seat among
    its suitors, as in Williams and Lau (2014)."""

    def __init__(self, pairs: Pairs, sources: Ints) -> None:
        self.sources, self._is_exclusive = sources, sources[np.array(pairs[::-1])] >= 0
        if self._is_exclusive.any():
            wanted = seats(np.array(pairs), sources[np.array(pairs[::-1])])
            self._seats = np.searchsorted(distinct(wanted.ravel()), wanted)

    def claims(self, log_odds: Floats) -> Floats:
        """(2, pairs): the claim on each pair's first row, and on its second."""
        own = bounded(log_odds)
        if not self._is_exclusive.any():
            return np.broadcast_to(own, (2, len(own)))
        odds, free = np.exp(own), np.ones(self._seats.shape)
        for _ in range(_ROUNDS):
            claims = odds * free[::-1] * self._is_exclusive
            others = np.bincount(self._seats.ravel(), claims.ravel())[self._seats] - claims
            free = 1 / (1 + others.clip(min=0))
        return own + np.log(free[::-1])

    def settle(self, log_odds: Floats) -> Floats:
        """Each pair's log-odds, once its rivals have had their share."""
        return self.claims(log_odds).sum(axis=0) - bounded(log_odds)


@dataclass(frozen=True, eq=False)
class Rivals:
    """For each seat and by each score, the two best suitors."""

    seats: Ints  # sorted, and ending in one that nobody wants
    rows: NDArray[np.int32]  # (seats, scores, 2), or -1
    scores: Singles

    @classmethod
    def of(cls, holders: Ints, suitors: Ints, sources: Ints, scores: Singles) -> Self:
        """`sources` is by suitor. One that has none makes no claim."""
        wanted = seats(holders, sources[suitors])
        known = np.append(distinct(wanted), 2**62)
        rows = np.full((len(known), scores.shape[1], 2), -1, np.int32)
        best = np.full(rows.shape, -np.inf, np.float32)
        places = np.searchsorted(known, wanted)
        _keep_best(places, frozen(suitors, np.int64), frozen(scores, np.float32), rows, best)
        best[known % 2**_SOURCE_BITS == 0, CLAIM] = -np.inf
        return cls(known, rows, best)

    @classmethod
    def none(cls) -> Self:
        nobody = np.empty(0, np.int64)
        return cls.of(nobody, nobody, nobody, np.empty((0, 3), np.float32))

    @classmethod
    def within(
        cls, pairs: Pairs, sources: Ints, similarities: Singles, alone: Floats, claims: Floats
    ) -> Self:
        """Among the rows of one table, each of which is both a holder and a suitor."""
        scores = np.empty((2, pairs.count, 3), np.float32)
        scores[..., SIMILARITY], scores[..., LOG_ODDS] = similarities, alone
        scores[..., CLAIM] = claims
        return cls.of(np.append(*pairs), np.append(*pairs[::-1]), sources, scores.reshape(-1, 3))

    def of_both(self, pairs: Pairs, sources: Ints) -> Singles:
        """(2, pairs, scores), for pairs of the table that they were found `within`."""
        nobody = np.zeros(len(sources), bool)
        sides = pairs, pairs[::-1]
        return np.array(
            [self.best(seats(own, sources[other]), other, nobody) for own, other in sides]
        )

    def best(self, wanted: Ints, but: Ints, is_gone: Bools) -> Singles:
        """(wanted, scores): each seat's best suitor, but for one row. -inf where it has none."""
        places = np.searchsorted(self.seats, wanted)
        places[self.seats[places] != wanted] = -1
        rows, scores = self.rows[places], self.scores[places]
        scores[(rows == but[:, None, None]) | is_gone[rows]] = -np.inf
        return scores.max(axis=2)


@kernel
def _keep_best(
    places: Ints, suitors: Ints, scores: Singles, rows: NDArray[np.int32], best: Singles
) -> None:
    for at, seat in enumerate(places):
        for kind, score in enumerate(scores[at]):
            if score > best[seat, kind, 0]:
                best[seat, kind, 1], rows[seat, kind, 1] = best[seat, kind, 0], rows[seat, kind, 0]
                best[seat, kind, 0], rows[seat, kind, 0] = score, suitors[at]
            elif score > best[seat, kind, 1]:
                best[seat, kind, 1], rows[seat, kind, 1] = score, suitors[at]
