"""Typed rows to a matrix with no gaps. A line in `ENCODERS` gives a type of column its encoder."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from scipy.sparse import block_diag, csr_array

from engine._compute.arrays import Bools, Floats, Ints
from engine.spaces.encoders.base import ColumnEncoder
from engine.spaces.encoders.blank import BlankEncoder
from engine.spaces.encoders.category import CategoryEncoder
from engine.spaces.encoders.number import NumberEncoder
from engine.spaces.encoders.text import SKETCH, TOPICS, TextEncoder
from engine.tables import Dataset, Schema, Values

ENCODERS: dict[str, type[ColumnEncoder]] = {
    "number": NumberEncoder,
    "boolean": NumberEncoder,
    "date": NumberEncoder,
    "category": CategoryEncoder,
    "text": TextEncoder,
}


@dataclass(frozen=True, eq=False)
class Encoder:
    """Its parts' features, in the order of their columns."""

    parts: list[ColumnEncoder]

    @classmethod
    def fit(cls, data: Dataset, *, texts: bool = True) -> Self:
        columns: dict[type[ColumnEncoder], list[int]] = {}
        for at, feature in enumerate(data.schema.features):
            # A time that has passed never comes again, so being near in it says nothing.
            is_time = at == data.schema.time_place and len(data.schema.features) > 1
            if (texts or feature.type != "text") and not is_time:
                columns.setdefault(ENCODERS[feature.type], []).append(at)
        columns[BlankEncoder] = columns.get(NumberEncoder, [])
        parts = (kind.fit(data, np.array(places, np.int64)) for kind, places in columns.items())
        return cls([part for part in parts if len(part.sources)])

    @classmethod
    def least_width(cls, data: Dataset) -> int:
        """Found with no work on any text, and so with no sentence vectors."""
        plain = sum(len(part.sources) for part in cls.fit(data, texts=False).parts)
        return plain + len(data.schema.texts) * (TOPICS + SKETCH)

    @cached_property
    def of_text(self) -> Bools:
        """Which features already share a scale, and must keep it."""
        marks = [np.full(len(part.sources), part.shares_scale) for part in self.parts]
        return np.concatenate(marks)[self.order]

    @cached_property
    def sources(self) -> Ints:
        return np.sort(np.concatenate([part.sources for part in self.parts]))

    def encode(self, values: Values) -> Floats:
        first, *others = (part.encode(values) for part in self.parts)
        return np.hstack([first, *others]).take(self.order, axis=1) if others else first

    def listed(self, schema: Schema) -> tuple[list[str], csr_array]:
        """The features that `/metric` lists, and the linear map from those to the encoded ones."""
        names, maps = zip(*(part.listed(schema) for part in self.parts), strict=True)
        flat, whole = [*chain(*names)], block_diag(maps, "csr")[:, self.order]
        whole.sort_indices()
        order = np.argsort(np.append(whole.indices, 0)[whole.indptr[:-1]], kind="stable")
        return [flat[at] for at in order], whole[order]

    @cached_property
    def order(self) -> Ints:
        """The place of each feature among the parts' own, one part after another."""
        return np.argsort(np.concatenate([part.sources for part in self.parts]), kind="stable")
