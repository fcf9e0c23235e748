"""What every way to split has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from engine._compute.arrays import Bools, Ints
from engine.tables import Dataset


class Split(NamedTuple):
    """The places of the rows to learn from and of the rows to score, each in their own order."""

    kept: Ints
    held: Ints

    @classmethod
    def holding(cls, held: Bools) -> Self:
        return cls(np.flatnonzero(~held), np.flatnonzero(held))


@dataclass(frozen=True)
class SplitSummary:
    """What kind of rows a model was scored on. `since` is the time of the first of them."""

    kind: Literal["random", "time", "group"]
    column: str | None = None
    since: str | float | None = None

    @property
    def rows(self) -> str:
        """For a sentence, after their number."""
        by_column = f" (by {self.column!r})" if self.column else ""
        return {
            "random": "test rows",
            "time": f"later rows (since {self.since})",
            "group": f"rows of new subjects{by_column}",
        }[self.kind]


class Splitter(ABC):
    inner_folds: ClassVar[int] = 5
    is_forward: ClassVar[bool] = False
    """Whether held rows come after kept ones. Then only the kept rows may vote on them, and what is
    fitted to a split is out of date, and serves only to judge."""

    @abstractmethod
    def summary(self, held: Dataset) -> SplitSummary: ...

    @abstractmethod
    def suits(self, data: Dataset) -> bool:
        """Whether this is how the table's new rows will differ from its own."""

    @abstractmethod
    def hold_out(self, data: Dataset, share: float, seed: int) -> Split: ...

    @abstractmethod
    def folds(self, data: Dataset, count: int, seed: int) -> list[Split]:
        """Fewer than `count`, only where the rows allow no more."""

    def trials(self, data: Dataset, share: float, count: int, seed: int) -> list[Split]:
        """Hold-outs on which to compare methods."""
        seeds = np.random.SeedSequence(seed).generate_state(count)
        return [self.hold_out(data, share, int(each)) for each in seeds]

    def latest(self, data: Dataset, rows: Ints, count: int) -> Ints:
        """That many of these rows: those that are most like the ones to come."""
        return rows[len(rows) - count :]

    def is_exchangeable(self, data: Dataset, held: Ints, share: float) -> bool:
        """Whether the rows that `hold_out` held are drawn just as new rows will be, so that a
        promise made from them is exact."""
        return False
