"""What a model predicts: one of some classes, a number, or whether two rows are the same."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints
from engine.tables.labels.classes import Label, merge_labels

_STRATA = 10


@dataclass(frozen=True, eq=False)
class Classes:
    labels: list[Label]
    codes: Ints  # each row's place in `labels`
    task, is_number = "classification", False

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.labels))

    @property
    def strata(self) -> Ints:
        """What each fold should have its share of. Learning needs rows of two."""
        return self.codes

    @property
    def truth(self) -> Ints:
        """In the form in which a rule predicts."""
        return self.codes

    @property
    def outputs(self) -> Floats:
        """(rows, width): what a regression on the rows would fit."""
        return (self.codes[:, None] == np.arange(self.width)).astype(np.float64)

    @property
    def width(self) -> int:
        return len(self.labels)

    def named(self, truth: NDArray[Any]) -> list[Label]:
        return [self.labels[code] for code in truth.tolist()]

    def decoded(self, truth: NDArray[Any]) -> NDArray[Any]:
        """The same as an array, in which each label keeps its type."""
        return np.array(self.labels, object if len({*map(type, self.labels)}) > 1 else None)[truth]

    @property
    def teaches(self) -> bool:
        return len(self.codes) > 1 and bool(np.ptp(self.codes))

    def take(self, rows: Ints) -> Self:
        return replace(self, codes=self.codes[rows])

    def with_truth(self, truth: NDArray[Any]) -> Self:
        return replace(self, codes=truth)

    def joined(self, more: "Target") -> "Classes":
        """With more rows, whose new labels follow these."""
        labels, codes = merge_labels(more.labels, self.labels)
        return Classes(labels, np.concatenate([self.codes, np.array(codes)[more.codes]]))


class _Classless:
    """To a search by class, these rows are all of one."""

    truth: Floats
    width = 1

    @property
    def labels(self) -> list[Label]:
        return []

    @property
    def codes(self) -> Ints:
        return np.zeros(len(self.truth), np.int64)

    @property
    def sizes(self) -> Ints:
        return np.empty(0, np.int64)

    @property
    def outputs(self) -> Floats:
        return self.truth[:, None]

    def decoded(self, truth: NDArray[Any]) -> NDArray[Any]:
        return truth

    def with_truth(self, truth: NDArray[Any]) -> Self:
        return replace(self, truth=truth)  # type: ignore[type-var]


@dataclass(frozen=True, eq=False)
class Numbers(_Classless):
    truth: Floats
    task, is_number = "regression", True

    @cached_property
    def strata(self) -> Ints:
        distinct, ranks = np.unique(self.truth, return_inverse=True)
        return ranks * _STRATA // max(len(distinct), 1)

    @property
    def teaches(self) -> bool:
        return len(self.truth) > 1 and bool(np.ptp(self.truth))

    def named(self, truth: NDArray[Any]) -> list[Label]:
        return truth.tolist()

    def take(self, rows: Ints) -> Self:
        return replace(self, truth=self.truth[rows])

    def joined(self, more: "Target") -> Self:
        return replace(self, truth=np.concatenate([self.truth, more.truth]))


@dataclass(frozen=True, eq=False)
class Pairs(_Classless):
    """The rows have no labels. Some of them are paired, and marked the same or different."""

    truth: Floats  # a zero for each row
    ends: Ints  # (pairs, 2), by the rows' places
    same: Bools
    task, is_number = "pairs", False

    @property
    def strata(self) -> Ints:
        return np.arange(len(self.truth)) % 2

    @property
    def teaches(self) -> bool:
        return 0 < self.same.sum() < len(self.same)

    def named(self, truth: NDArray[Any]) -> list[Any]:
        return [None] * len(truth)

    def take(self, rows: Ints) -> Self:
        """A pair stays only if both its rows do."""
        places = np.full(len(self.truth), -1)
        places[rows] = np.arange(len(rows))
        whole = np.all(places[self.ends] >= 0, axis=1)
        return type(self)(self.truth[rows], places[self.ends[whole]], self.same[whole])

    def joined(self, more: "Target") -> Self:
        assert isinstance(more, Pairs)
        ends = np.vstack([self.ends, more.ends + len(self.truth)])
        return type(self)(np.append(self.truth, more.truth), ends, np.append(self.same, more.same))


Target: TypeAlias = Classes | Numbers | Pairs
