"""What a model said of labelled rows, from which every score is computed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints
from engine.tables import Dataset

if TYPE_CHECKING:
    from engine.model.predictor import Decision

CLEAR_LEAD = 2.33  # standard errors, which chance passes once in a hundred


@dataclass(frozen=True, eq=False)
class Assessment(ABC):
    """Each array has one entry for each row."""

    truth: NDArray[Any]
    groups: Ints
    predicted: NDArray[Any]

    @classmethod
    @abstractmethod
    def of(cls, data: Dataset, decisions: Iterable["Decision"]) -> Self:
        """From the calibrated decisions on all its rows."""

    @classmethod
    def join(cls, parts: Sequence[Any]) -> Self:
        names = vars(parts[0])
        return cls(**{name: np.concatenate([vars(p)[name] for p in parts]) for name in names})

    def among(self, rows: Bools | Ints) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def reaching(self, min_probability: float | None) -> Bools:
        """The rows that would be answered."""
        return np.ones(len(self.truth), bool)

    @property
    def wrong(self) -> Bools:
        return self.predicted != self.truth

    @property
    @abstractmethod
    def losses(self) -> Floats:
        """A proper score, in which lower is better."""

    @property
    @abstractmethod
    def conformity(self) -> Floats:
        """Higher where the truth was more as expected. Conformal prediction ranks rows by it."""


def lead(gains: Floats, groups: Ints) -> float:
    """The mean gain in standard errors, where the rows of a group are not independent."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], gains - gains.mean())
    if len(totals) < 2:
        return 0.0
    return float(gains.sum() / np.sqrt(len(totals) * totals.var(ddof=1) + 1e-300))
