"""Standardised records, as the arrays that kernels read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints, frozen
from engine.linkage.fields import Field
from engine.linkage.records import Records


class CellArrays(NamedTuple):
    characters: NDArray[np.uint16]
    starts: Ints
    sizes: Floats
    values: NDArray[np.int32]
    sources: Ints


@dataclass(frozen=True, eq=False)
class Cells:
    """Each value is held once, however many cells have it."""

    characters: NDArray[np.uint16]  # of the values, end to end
    starts: Ints  # of each value, and then the end
    sizes: Floats  # of each value that is a number or a date
    values: NDArray[np.int32]  # (rows, fields)
    sources: Ints

    @classmethod
    def of(cls, records: Records, fields: list[Field]) -> Self:
        texts, sizes = list[bytes](), list[float]()
        values = np.empty((len(records.sources), len(fields)), np.int32)
        for at, field in enumerate(fields):
            encoded = field.cells(records).dictionary_encode()
            values[:, at] = encoded.indices.to_numpy() + len(texts)
            for text, size in map(field.read, encoded.dictionary.tolist()):
                texts.append(text.encode("utf-16-le"))
                sizes.append(size)
        return cls(
            characters=np.frombuffer(b"".join(texts), np.uint16),
            starts=np.cumsum([0, *map(len, texts)]) // 2,
            sizes=np.array(sizes, float),
            values=values,
            sources=records.sources,
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def variety(self) -> Ints:
        """Each field's count of distinct values."""
        return np.array([np.count_nonzero(np.bincount(values)) for values in self.values.T])

    @cached_property
    def copies(self) -> tuple[Ints, Ints]:
        """The first of each set of rows that are the same in every cell, and each row's count of
        such rows."""
        salts = np.random.default_rng(0).integers(2**62, size=self.width) | 1
        digests = sum(
            salt * (own + 1) ** 2
            for salt, own in zip(salts, self.values.T.astype(np.int64), strict=True)
        )
        _, firsts, sets, counts = np.unique(digests, True, True, True)
        return firsts, counts[sets]

    def lengths(self) -> Ints:
        """(rows, fields), in characters."""
        return np.diff(self.starts)[self.values]

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, values=self.values[rows], sources=self.sources[rows])

    def blanked(self, is_blank: Bools) -> Self:
        """With no value in these cells."""
        starts, sizes = np.append(self.starts, self.starts[-1]), np.append(self.sizes, np.nan)
        values = np.where(is_blank, np.int32(len(self.sizes)), self.values)
        return replace(self, starts=starts, sizes=sizes, values=values)

    def followed_by(self, more: Self) -> Self:
        return type(self)(
            characters=np.concatenate([self.characters, more.characters]),
            starts=np.concatenate([self.starts[:-1], more.starts + len(self.characters)]),
            sizes=np.concatenate([self.sizes, more.sizes]),
            values=np.concatenate([self.values, more.values + np.int32(len(self.sizes))]),
            sources=np.concatenate([self.sources, more.sources]),
        )

    @cached_property
    def arrays(self) -> CellArrays:
        parts = self.characters, self.starts, self.sizes, self.values, self.sources
        return CellArrays(*(frozen(part, part.dtype) for part in parts))
