"""Records as they were sent."""

from typing import NamedTuple, Self

import pyarrow as pa

from engine._compute.arrays import Ints


class Records(NamedTuple):
    columns: list[pa.LargeStringArray]  # the cells to compare, with "" for a blank
    sources: Ints  # a code for each row, or -1 where it is unknown

    def take(self, rows: Ints) -> Self:
        return type(self)([column.take(rows) for column in self.columns], self.sources[rows])
