"""What a model said of labelled rows, from which every score is computed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints


class Assessment(NamedTuple):
    """Of numbers, `confidence` is the spread, and `likelihood` is minus the error over that."""

    truth: NDArray[Any]
    groups: Ints
    predicted: NDArray[Any]
    likelihood: Floats  # the probability given to each row's own label
    confidence: Floats  # and to its prediction
    sampled: Bools  # every row, unless there are too many classes to keep all their probabilities
    probabilities: Floats  # (sampled rows, classes)

    @classmethod
    def empty(cls, classes: int) -> "Assessment":
        codes, chances = np.empty(0, np.int64), np.empty(0)
        return cls(codes, codes, codes, chances, chances, codes > 0, np.empty((0, classes)))

    @classmethod
    def join(cls, parts: Sequence["Assessment"]) -> "Assessment":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def among(self, rows: Bools | Ints) -> "Assessment":
        columns: list[Any] = [column[rows] for column in self[:-1]]
        columns.append(self.probabilities[(self.sampled.cumsum() - 1)[rows][self.sampled[rows]]])
        return Assessment(*columns)

    @property
    def wrong(self) -> Bools:
        return self.predicted != self.truth

    @property
    def losses(self) -> Floats:
        return -np.log(self.likelihood.clip(min=1e-15))

    def against_the_rest(self, code: int) -> tuple[Bools, Floats]:
        """Whether each sampled row is of one class, and its probability of being so."""
        return self.truth[self.sampled] == code, self.probabilities[:, code]
