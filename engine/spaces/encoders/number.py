"""A number stays one feature."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.spaces.encoders.base import ColumnEncoder
from engine.tables import Dataset, Schema, Values

_ENOUGH = 200_000  # rows, for a median


@dataclass(frozen=True, eq=False)
class NumberEncoder(ColumnEncoder):
    sources: Ints
    fills: Floats  # the medians, which an outlier cannot drag

    @classmethod
    def fit(cls, data: Dataset, columns: Ints) -> Self:
        rows = data.values.dense[:: len(data) // _ENOUGH + 1]
        known = (column[~np.isnan(column)] for column in (rows[:, at] for at in columns))
        return cls(columns, np.array([np.median(each) if len(each) else 0.0 for each in known]))

    def encode(self, values: Values) -> Floats:
        own = values.dense if len(self.sources) == values.width else values.dense[:, self.sources]
        missing = np.isnan(own)
        return np.ascontiguousarray(np.where(missing, self.fills, own) if missing.any() else own)

    def names(self, schema: Schema) -> list[str]:
        return [schema.names[at] + ".length" * (at in schema.texts) for at in self.sources]
