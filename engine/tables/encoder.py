"""Typed rows to a matrix with no gaps, by what the training rows showed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Floats
from engine.tables.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Encoder:
    fills: Floats

    @classmethod
    def fit(cls, data: Dataset) -> Self:
        """A missing value becomes its column's median, which an outlier cannot drag."""
        present = (column[~np.isnan(column)] for column in data.values.T)
        return cls(np.array([np.median(values) if len(values) else 0.0 for values in present]))

    def encode(self, values: Floats) -> Floats:
        missing = np.isnan(values)
        return np.where(missing, self.fills, values) if missing.any() else values
