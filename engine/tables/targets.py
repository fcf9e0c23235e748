"""What a model predicts. Splitting, editing and storing rows ask only `strata`, `take` and `joined`
of a target, so one that is not classes needs no more than those."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Ints
from engine.tables.labels import Label


@dataclass(frozen=True, eq=False)
class Classes:
    labels: list[Label]
    codes: Ints  # each row's place in `labels`

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.labels))

    @cached_property
    def array(self) -> NDArray[Any]:
        """The labels, each of its own type."""
        return np.array(self.labels, dtype=object if len({*map(type, self.labels)}) > 1 else None)

    @property
    def strata(self) -> Ints:
        """What each fold should have its share of. Learning needs rows of two."""
        return self.codes

    def take(self, rows: Ints) -> Self:
        return replace(self, codes=self.codes[rows])

    def joined(self, more: Self) -> Self:
        """With more rows, whose labels start with these."""
        return replace(more, codes=np.concatenate([self.codes, more.codes]))


Target: TypeAlias = Classes
