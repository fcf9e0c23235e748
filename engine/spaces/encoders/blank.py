"""Being blank is information, so a column that has blanks gets a feature of 0 and 1 for them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints, chunks
from engine.spaces.encoders.base import ColumnEncoder
from engine.tables import Dataset, Schema, Values


@dataclass(frozen=True, eq=False)
class BlankEncoder(ColumnEncoder):
    sources: Ints

    @classmethod
    def fit(cls, data: Dataset, columns: Ints) -> Self:
        dense = data.values.dense
        blanks = np.sum([np.isnan(dense[at]).sum(axis=0) for at in chunks(dense)], axis=0)
        return cls(np.array([at for at in columns if 0 < blanks[at] < len(data)], np.int64))

    def encode(self, values: Values) -> Floats:
        return np.isnan(values.dense[:, self.sources]).astype(np.float64)

    def names(self, schema: Schema) -> list[str]:
        return [f"{schema.names[at]}=(blank)" for at in self.sources]
