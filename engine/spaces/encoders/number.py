"""A number stays one feature."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.spaces.encoders.base import ColumnEncoder
from engine.tables import Dataset, Schema, Values

_MEDIAN_SAMPLE = 200_000  # rows


@dataclass(frozen=True, eq=False)
class NumberEncoder(ColumnEncoder):
    sources: Ints
    fills: Floats  # the medians, which an outlier cannot drag

    @classmethod
    def fit(cls, data: Dataset, columns: Ints) -> Self:
        rows = data.values.dense[:: len(data) // _MEDIAN_SAMPLE + 1]
        known = (column[~np.isnan(column)] for column in (rows[:, at] for at in columns))
        return cls(columns, np.array([np.median(each) if len(each) else 0.0 for each in known]))

    def encode(self, values: Values) -> Floats:
        own = values.dense if len(self.sources) == values.width else values.dense[:, self.sources]
        missing = np.isnan(own)
        return np.ascontiguousarray(np.where(missing, self.fills, own) if missing.any() else own)

    def names(self, schema: Schema) -> list[str]:
        names = schema.names
        return [f"{names[at]}.length" if at in schema.texts else names[at] for at in self.sources]
