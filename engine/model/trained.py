"""What every trained model has, whether or not it learned a metric."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from engine._compute.arrays import Floats
from engine.errors import InvalidOption
from engine.model.options import TrainingOptions
from engine.model.outcome import Outcome
from engine.spaces.encoders import Encoder
from engine.tables import Dataset, Label, Schema
from engine.task import Task

if TYPE_CHECKING:
    from engine.model.model import Model


class Trained(ABC):
    """It never changes. Its `task` answers with it, and makes its revisions."""

    outcome: Outcome
    options: TrainingOptions

    @abstractmethod
    def predict(self, X: Any) -> NDArray[Any]:
        """For each row of a matrix, a data frame or a list of records."""

    def transform(self, X: Any) -> Floats:
        """Each row's point in the learned space."""
        return self.with_space("A point in a learned space").transform(X)

    def with_space(self, what: str) -> Model:
        """This very model if it learned a metric. Any other refuses `what`."""
        raise InvalidOption(f"{what} has no meaning for {self.task.description}.")

    @property
    @abstractmethod
    def served(self) -> Dataset:
        """The rows that its answers come from."""

    def rows(self, *, features: bool = True) -> Dataset:
        """All that it holds. Without `features` they may be quicker to give."""
        return self.served

    @property
    def schema(self) -> Schema:
        return self.served.schema

    @property
    def classes(self) -> list[Label]:
        return self.served.target.labels

    @property
    def task(self) -> Task:
        return self.served.task

    @property
    def encoders(self) -> list[Encoder]:
        """Those that need the categories of its schema to keep their names."""
        return []

    @property
    @abstractmethod
    def changed(self) -> int:
        """How many rows have changed since it was learned. One that was replaced counts once."""

    @property
    @abstractmethod
    def removed(self) -> int:
        """How many rows have gone since it was learned."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """Of the arrays that a version does not share with its base."""

    def footprint(self, nbytes: int) -> int:
        """The memory that it may come to take, where its arrays take so much."""
        return 2 * nbytes
