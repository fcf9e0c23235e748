"""The three things that a metric can be learned from: classes, numbers and pairs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import scale

from engine._compute.arrays import Bools, Floats, Ints, codes_by_first_appearance
from engine.neighbors import Index
from engine.neighbors.margins import rows_with_margins
from engine.spaces import Scaling
from engine.spaces.metric import stretch


@dataclass(frozen=True)
class Examples:
    """Rows as a learner sees them: centred, and within [-1, 1]. Where they have no classes, they
    all have the label 0."""

    rows: Floats
    labels: Ints
    groups: Ints
    values: Floats | None = None  # the rows' numbers, standardised
    pairs: tuple[Ints, Bools] | None = None  # their two rows, and whether these are the same

    @classmethod
    def of_classes(cls, rows: Floats, labels: ArrayLike, groups: ArrayLike | None) -> Self:
        return cls(_unitless(rows), codes_by_first_appearance(labels), _codes(groups, len(rows)))

    @classmethod
    def of_numbers(cls, rows: Floats, numbers: Floats, groups: ArrayLike | None) -> Self:
        labels, values = np.zeros(len(rows), np.int64), scale(numbers.astype(np.float64))
        return cls(_unitless(rows), labels, _codes(groups, len(rows)), values=values)

    @classmethod
    def of_pairs(cls, rows: Floats, ends: Ints, same: Bools) -> Self:
        labels = np.zeros(len(rows), np.int64)
        return cls(_unitless(rows), labels, np.arange(len(rows)), pairs=(ends, same))

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    def outputs(self, rows: Ints | slice) -> Floats:
        """What a regression on those rows would fit, centred."""
        labels = self.labels[rows, None]
        outputs = labels == np.unique(labels) if self.values is None else self.values[rows, None]
        return outputs - outputs.mean(axis=0)

    def differences(self) -> tuple[Floats, Bools]:
        """Between the rows of each pair, and whether they are the same."""
        assert self.pairs is not None
        ends, same = self.pairs
        return self.rows[ends[:, 0]] - self.rows[ends[:, 1]], same

    def with_margins(self) -> Ints:
        return rows_with_margins(self.labels, self.groups)

    def index(self, factor: Floats) -> Index:
        """The rows, searchable under the metric FᵀF."""
        return Index(stretch(self.rows, factor), self.labels, self.groups)


def _codes(groups: ArrayLike | None, rows: int) -> Ints:
    return np.arange(rows) if groups is None else codes_by_first_appearance(groups)


def _unitless(rows: Floats) -> Floats:
    """Centre on the middle of each range, and divide by one factor, so that the data's units do
    not change what is learned. Rounding to float32 drops the last bits, which do depend on units
    and which an iteration would amplify."""
    centred = rows - Scaling.fit("range", rows).offset
    centred /= max(centred.max(), -centred.min()) or 1
    centred[:] = centred.astype(np.float32)
    return centred
