"""Each row's number, and how rows with numbers vote."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints, frozen
from engine.errors import InvalidOption
from engine.rules.base import Hedge, Reference, Vote
from engine.tables import Label, Labels

_STRATA = 10


@dataclass(frozen=True, eq=False)
class Numbers(Labels):
    truth: Floats = field()  # NaN while a row has no label

    @cached_property
    def strata(self) -> Ints:
        distinct, ranks = np.unique(self.truth, return_inverse=True)
        return ranks * _STRATA // max(len(distinct), 1)

    @property
    def outputs(self) -> Floats:
        return self.truth[:, None]

    @property
    def missing(self) -> Bools:
        return np.isnan(self.truth)

    def scorable(self, groups: Ints) -> Ints:
        return np.flatnonzero(np.bincount(groups)[groups] < len(groups))

    def with_truth(self, truth: NDArray[Any]) -> Self:
        return type(self)(truth)

    def joined(self, more: Any) -> Self:
        return self.with_truth(np.concatenate([self.truth, more.truth]))

    def relabelled(self, rows: Ints, labels: Sequence[Label]) -> Self:
        if any(type(label) not in (int, float) for label in labels):
            raise InvalidOption(
                "This model predicts a number, so each of `relabel` needs one.", option="relabel"
            )
        truth = self.truth.copy()
        truth[rows] = labels
        return self.with_truth(truth)


class NumberReference(Reference):
    """The one score of a vote is the weighted sum of its rows' numbers."""

    @cached_property
    def truth(self) -> Floats:
        return frozen(self.target.truth)

    def tally(self, vote: Vote) -> Floats:
        return np.sum(vote.weights * self.truth[vote.rows], axis=1, keepdims=True)

    def winners(self, vote: Vote, scores: Floats) -> Floats:
        return scores[:, 0]

    def doubted(self, winners: Floats, scores: Floats, doubts: Floats) -> Floats:
        """The nearest rows' number is still a better guess than the mean."""
        return winners

    def hedge(self, doubts: Floats, overshoots: Floats) -> Hedge:
        return Hedge(doubts, self.spread * (doubts + overshoots))
