"""The caller's own name for each row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import orjson
from numpy.typing import NDArray

from engine.arrays import Ints
from engine.tables.labels import Label, to_labels
from engine.tables.table import Column


@dataclass(frozen=True, eq=False)
class Ids:
    """Each id as JSON text, end to end, so that millions of them are stored as two arrays."""

    text: NDArray[np.uint8]
    starts: Ints  # by row number, and then the end

    @classmethod
    def of(cls, column: Column) -> Self:
        distinct, places = to_labels(column, "id", missing=[])
        spelled = [*map(orjson.dumps, distinct), b"null"]
        parts = [spelled[place] for place in places.tolist()]
        return cls(np.frombuffer(b"".join(parts), np.uint8), np.cumsum([0, *map(len, parts)]))

    def __getitem__(self, number: int) -> Label | None:
        return orjson.loads(self.text[self.starts[number] : self.starts[number + 1]].tobytes())
