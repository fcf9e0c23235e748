"""Typed rows to a matrix with no gaps. A line in `ENCODERS` gives a type of column its encoder."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.spaces.encoders.blank import BlankEncoder
from engine.spaces.encoders.category import CategoryEncoder
from engine.spaces.encoders.number import NumberEncoder
from engine.tables import Dataset, Schema


class ColumnEncoder(Protocol):
    """Encodes all the columns of its type at once, as the training rows showed them."""

    @property
    def sources(self) -> Ints:
        """For each encoded feature, its column."""

    @classmethod
    def fit(cls, data: Dataset, columns: Ints) -> Self: ...

    def encode(self, values: Floats) -> Floats: ...

    def names(self, schema: Schema) -> list[str]: ...


ENCODERS: dict[str, type[ColumnEncoder]] = {
    "number": NumberEncoder,
    "boolean": NumberEncoder,
    "date": NumberEncoder,
    "category": CategoryEncoder,
}


@dataclass(frozen=True, eq=False)
class Encoder:
    """Its parts' features, in the order of their columns."""

    parts: list[ColumnEncoder]

    @classmethod
    def fit(cls, data: Dataset) -> Self:
        columns: dict[type[ColumnEncoder], list[int]] = {}
        for at, feature in enumerate(data.schema.features):
            columns.setdefault(ENCODERS[feature.type], []).append(at)
        columns[BlankEncoder] = columns.get(NumberEncoder, [])
        parts = (kind.fit(data, np.array(places, np.int64)) for kind, places in columns.items())
        return cls([part for part in parts if len(part.sources)])

    @cached_property
    def sources(self) -> Ints:
        return np.sort(np.concatenate([part.sources for part in self.parts]))

    def encode(self, values: Floats) -> Floats:
        first, *others = (part.encode(values) for part in self.parts)
        return np.hstack([first, *others]).take(self._order, axis=1) if others else first

    def names(self, schema: Schema) -> list[str]:
        names = [name for part in self.parts for name in part.names(schema)]
        return [names[at] for at in self._order]

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(np.concatenate([part.sources for part in self.parts]), kind="stable")
