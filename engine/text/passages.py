"""A cell of text, and a matrix of typed rows that holds some."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Ints

LONGEST = 2000  # characters of a cell that are read

Values = NDArray[Any]
"""(rows, features). A category is its code, a text a `Passage`, and a missing value NaN. With no
text among them they are float64."""


@dataclass(eq=False)
class Passage:
    """It keeps its sentence vector, so wherever its row is copied, it is embedded only once."""

    text: str  # as sent
    vector: NDArray[np.float16] | None = None

    @cached_property
    def read(self) -> str:
        """What a model sees, which does not depend on how the text was saved."""
        return unicodedata.normalize("NFKC", " ".join(self.text.split())[: 2 * LONGEST])[:LONGEST]

    def __float__(self) -> float:
        return float(len(self.read))


def figures(values: Values) -> Floats:
    """With each text as its length."""
    return values.astype(np.float64, copy=False)


def readings(cells: Values) -> list[str]:
    """Of one column of text."""
    return [cell.read if isinstance(cell, Passage) else "" for cell in cells]


@dataclass(frozen=True, eq=False)
class PackedValues:
    """Values with text, as plain arrays for a file."""

    figures: Floats  # with 0 for each text
    places: Ints  # of the texts, in the flattened matrix
    text: NDArray[np.uint8]  # end to end
    ends: Ints
    embedded: Ints  # which of the texts have a vector
    vectors: NDArray[np.float16]

    @classmethod
    def of(cls, values: Values) -> Self:
        cells = values.flatten()
        places = np.flatnonzero([isinstance(cell, Passage) for cell in cells])
        passages, cells[places] = cells[places], 0
        encoded = [passage.text.encode() for passage in passages]
        embedded = np.flatnonzero([passage.vector is not None for passage in passages])
        return cls(
            figures(cells).reshape(values.shape),
            places,
            np.frombuffer(b"".join(encoded), np.uint8),
            np.cumsum([0, *map(len, encoded)]),
            embedded,
            np.array([passage.vector for passage in passages[embedded]], np.float16),
        )

    def unpacked(self) -> Values:
        text, cells = self.text.tobytes(), self.figures.astype(object).ravel()
        passages = [Passage(text[start:end].decode()) for start, end in pairwise(self.ends)]
        for at, vector in zip(self.embedded, self.vectors, strict=True):
            passages[at].vector = vector
        cells[self.places] = passages
        return cells.reshape(self.figures.shape)
