"""The types of column. A line in `COLUMN_TYPES` adds one, and `spaces.encoders` encodes it."""

from typing import Protocol

import pyarrow as pa

from engine._compute.arrays import Floats
from engine.tables.cells.conventions import Conventions
from engine.tables.columns.feature import Feature
from engine.tables.columns.types import boolean, category, date, number, string, text
from engine.tables.values import Block


class ColumnType(Protocol):
    def recognises(self, sample: pa.ChunkedArray, conventions: Conventions) -> bool:
        """Whether a column with these cells, which are text and not missing, is of this type."""

    def fit(self, conventions: Conventions, feature: Feature) -> Feature:
        """With what the training column shows of how its cells are to be read, now and later."""

    def read(self, conventions: Conventions, position: int, feature: Feature) -> Floats | Block:
        """One value for each row, with NaN where it is missing, or else the type's block."""


# A column is of the first type that recognises it.
COLUMN_TYPES: dict[str, ColumnType] = {
    "number": number,
    "boolean": boolean,
    "date": date,
    "text": text,
    "string": string,
    "category": category,
}
# A blank of these is only no evidence, so a file may leave such a column out.
OPTIONAL_TYPES = frozenset({"string"})
