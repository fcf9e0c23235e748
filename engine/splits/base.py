"""What every way to split has."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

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


class Splitter(ABC):
    @abstractmethod
    def suits(self, data: Dataset) -> bool:
        """Whether this is how the table's new rows will differ from its own."""

    @abstractmethod
    def hold_out(self, data: Dataset, share: float, seed: int) -> Split: ...

    @abstractmethod
    def folds(self, data: Dataset, count: int, seed: int) -> list[Split]:
        """Fewer than `count`, only where the rows allow no more."""

    def is_exchangeable(self, data: Dataset, held: Ints, share: float) -> bool:
        """Whether the rows that `hold_out` held are drawn just as new rows will be, so that a
        promise made from them is exact."""
        return False
