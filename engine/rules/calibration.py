"""From a vote to a statement of how sure it is. Each task has a calibration of its own."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints
from engine.rules.base import Hedge, Reference, Vote
from engine.rules.policy import Policy

SURROUNDING_ROWS = 16  # that a calibration looks at, however few of them voted


class Support(NamedTuple):
    """What a calibration is told of each query."""

    signals: Floats  # (signals, queries, outputs)
    winners: NDArray[Any]
    absent: Bools  # the outputs that no row could vote for
    hedge: Hedge | None = None

    @classmethod
    def join(cls, parts: "list[Support]") -> "Support":
        signals = np.concatenate([part.signals for part in parts], axis=1)
        absent = np.all([part.absent for part in parts], axis=0)
        return cls(signals, np.concatenate([part.winners for part in parts]), absent)


class Calibration(ABC):
    """With no arguments, it is a prior guess."""

    enough_rows: ClassVar[int] = 3000  # to fit it on

    @classmethod
    def support(
        cls, vote: Vote, reference: Reference, queries: Floats, leave_out: Ints | None = None
    ) -> Support:
        count = min(SURROUNDING_ROWS, reference.available(leave_out))
        rows, distances = vote.rows[:, :count], vote.distances[:, :count]
        if rows.shape[1] < count:
            rows, distances = reference.index.nearest(queries, count, leave_out=leave_out)
        scores = reference.scores(vote)
        signals = cls.signals(reference, vote, scores, rows, distances)
        return Support(signals, reference.winners(vote, scores), reference.class_sizes == 0)

    @staticmethod
    @abstractmethod
    def signals(
        reference: Reference, vote: Vote, scores: Floats, rows: Ints, distances: Floats
    ) -> Floats:
        """From a vote, its scores, and the rows that surround each query."""

    @classmethod
    @abstractmethod
    def fit(cls, support: Support, truth: NDArray[Any]) -> Self:
        """The rows must not have shaped the space or the vote."""

    @abstractmethod
    def decide(self, support: Support, policy: Policy) -> tuple[NDArray[Any], Floats]:
        """The predictions, and their `Decision.uncertainty`."""

    @abstractmethod
    def expected(self, support: Support) -> Floats:
        """(queries, outputs): each class's probability, or the number."""
