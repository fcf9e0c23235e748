"""Each row's class."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints
from engine.neighbors.margins import rows_with_margins
from engine.tables import (
    Label,
    Labels,
    Target,
    merge_labels,
    recoding,
    respelled,
    sort_order,
    to_labels,
)


@dataclass(frozen=True, eq=False)
class Classes(Labels):
    labels: list[Label] = field()
    codes: Ints = field()  # each row's place in `labels`, or -1 while it has no label

    @property
    def width(self) -> int:
        return len(self.labels)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=self.width)

    @property
    def strata(self) -> Ints:
        return self.codes

    @property
    def outputs(self) -> Floats:
        return (self.codes[:, None] == np.arange(self.width)).astype(np.float64)

    @property
    def missing(self) -> Bools:
        return self.codes < 0

    def named(self, truth: NDArray[Any]) -> list[Label]:
        return [self.labels[code] for code in truth.tolist()]

    def decoded(self, truth: NDArray[Any]) -> NDArray[Any]:
        has_mixed_types = len({*map(type, self.labels)}) > 1
        return np.array(self.labels, object if has_mixed_types else None)[truth]

    def scorable(self, groups: Ints) -> Ints:
        return rows_with_margins(self.codes, groups)

    def with_truth(self, truth: NDArray[Any]) -> Self:
        return replace(self, codes=truth)

    def truth_as_in(self, other: Target) -> Ints:
        return self.outputs_as_in(other)[self.codes]

    def outputs_as_in(self, other: Target) -> Ints:
        return recoding(self.labels, other.labels)

    def joined(self, more: Target) -> Self:
        labels, recoded = merge_labels(more.labels, self.labels)
        codes = np.concatenate([self.codes, np.array([*recoded, -1], np.int64)[more.codes]])
        return replace(self, labels=labels, codes=codes)

    def relabelled(self, rows: Ints, labels: Sequence[Label]) -> Self:
        distinct, places = to_labels(list(labels), "relabel", missing=[])
        classes, recoded = merge_labels(respelled(distinct, self.labels), self.labels)
        codes = self.codes.copy()
        codes[rows] = np.array(recoded, np.int64)[places]
        return replace(self, labels=classes, codes=codes)

    def tidied(self) -> Self:
        used = [code for code in sort_order(self.labels) if self.sizes[code]]
        recoded = np.zeros(self.width, np.int64)
        recoded[used] = np.arange(len(used))
        return replace(self, labels=[self.labels[code] for code in used], codes=recoded[self.codes])
