"""What is known of some rows, for a model to learn. Each task has a target of its own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints, sample
from engine.tables.cells.scalars import Label


class Target(ABC):
    """The defaults are those of rows that have no classes and no labels. A target may hold any
    of the cached properties as a field instead."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Ints) -> Self: ...

    @abstractmethod
    def joined(self, more: Any) -> Self:
        """With more rows of the same task."""

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """What each fold should have its share of. Learning needs rows of two."""

    @property
    @abstractmethod
    def varies(self) -> bool:
        """Whether there is anything to tell apart."""

    @cached_property
    def labels(self) -> list[Label]:
        """The classes."""
        return []

    @cached_property
    def codes(self) -> Ints:
        """Each row's class. To a search by class, rows that have none are all of one."""
        return np.zeros(len(self), np.int64)

    @property
    def sizes(self) -> Ints:
        """Of each class."""
        return np.empty(0, np.int64)

    @property
    def width(self) -> int:
        """How many scores a vote has."""
        return 1

    @property
    def missing(self) -> Bools:
        """The rows that should have a label, and have none."""
        return np.zeros(len(self), bool)

    def labels_at(self, rows: Ints) -> list[Any]:
        return [None] * len(rows)

    def units(self, groups: Ints) -> Ints:
        """For each row, a number that it shares with the rows from which no split may part it."""
        return groups

    def sample(self, rows: Ints, most: int, seed: int) -> Ints:
        """Of these rows, those to learn a metric from."""
        return rows[sample(len(rows), most, seed)]

    def agrees_with(self, later: Self, places: Ints) -> Bools:
        """Whether each row has the same label at its place in a later target."""
        return np.ones(len(self), bool)

    def tidied(self) -> Self:
        """Without the classes that no row has."""
        return self

    def patch_from(self, base: Self, places: Ints) -> Any:
        """What a delta must hold beside its rows and their labels. Each row of the `base` is now
        at its place among `places`, or has gone if that is -1."""
        return None

    def patched(self, patch: Any) -> Self:
        return self


class Labels(Target):
    """A target in which each row has a label of its own."""

    @cached_property
    def truth(self) -> NDArray[Any]:
        """Each row's label, in the form in which a rule predicts it."""
        return self.codes

    @property
    @abstractmethod
    def outputs(self) -> Floats:
        """(rows, width): what a regression on the rows would fit."""

    @abstractmethod
    def with_truth(self, truth: NDArray[Any]) -> Self: ...

    @abstractmethod
    def relabelled(self, rows: Ints, labels: Sequence[Label]) -> Self: ...

    @abstractmethod
    def scorable(self, groups: Ints) -> Ints:
        """The rows that those of other groups could get right, or wrong."""

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: Ints) -> Self:
        return self.with_truth(self.truth[rows])

    @property
    def varies(self) -> bool:
        return len(self) > 1 and bool(np.ptp(self.truth))

    def named(self, truth: NDArray[Any]) -> list[Label]:
        """Labels or predictions, as an answer shows them."""
        return truth.tolist()

    def decoded(self, truth: NDArray[Any]) -> NDArray[Any]:
        """The same as an array, in which each label keeps its type."""
        return truth

    def labels_at(self, rows: Ints) -> list[Label]:
        return self.named(self.truth[rows])

    def truth_as_in(self, other: Target) -> NDArray[Any]:
        """As the other numbers its classes, with -1 for one that it lacks."""
        return self.truth

    def outputs_as_in(self, other: Target) -> Ints:
        """The same for each column of `outputs`."""
        return np.zeros(1, np.int64)

    def agrees_with(self, later: Self, places: Ints) -> Bools:
        return later.truth[places] == self.truth_as_in(later)
