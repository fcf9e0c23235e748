"""How a task that has labels judges a prediction."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Ints
from engine.rules import Reference
from engine.rules.base import Vote
from engine.rules.calibration import Support
from engine.tables import Labels
from engine.trends.links import Link


class Loss(ABC):
    field: ClassVar[str]  # under which the mean error is reported
    title: ClassVar[str]  # and its name in a sentence
    assessed_title: ClassVar[str]  # the same for `Assessment.losses`
    power: ClassVar[float]  # from a mean over the rows to the figure that is reported

    # For comparisons.
    default_methods: ClassVar[tuple[str, ...]]
    paired_test: ClassVar[str]  # the name of `p_value`'s test

    # For `auto`'s plan.
    allows_fast_search: ClassVar[bool]  # whether, on plain numbers, a rougher search loses nothing
    votes_are_underconfident: ClassVar[bool]  # among texts or plain numbers

    @abstractmethod
    def errors(self, predicted: NDArray[Any], truth: NDArray[Any]) -> Floats:
        """For each row."""

    def figure(self, errors: Floats | float) -> float:
        """What is reported of some rows' errors, or of their mean."""
        return float(np.mean(errors) ** self.power)

    def slope(self, mean: float) -> float:
        """Of `figure`, by the mean error."""
        return self.power * mean ** (self.power - 1) if mean else 1.0

    @abstractmethod
    def worded(self, figure: float) -> str:
        """For a sentence."""

    @abstractmethod
    def best_constant(self, y: Labels) -> Any:
        """The one prediction for all these rows that loses least."""

    @abstractmethod
    def squared(self, support: Support, y: Labels) -> Floats:
        """A proper score for each row, after calibration, by which `auto` ranks candidates."""

    def ranking(self, support: Support, y: Labels) -> Floats:
        """The same, where it also matters how rare outcomes are ranked."""
        return self.squared(support, y)

    @abstractmethod
    def links(self, y: Labels) -> list[Link]:
        """Those that a trend may use."""

    @abstractmethod
    def doubts(self, reference: Reference, vote: Vote, rows: Ints) -> Floats:
        """How far the neighbours' vote contradicts each of those rows' labels, from −1 to 1."""

    @abstractmethod
    def confusion(self, uncertainty: Floats) -> Floats:
        """From a decision's: how much a label near each row could still teach."""

    def chances(self, winners: NDArray[Any], uncertainty: Floats) -> Sequence[float | None]:
        """That each prediction is right, where one can be."""
        return [None] * len(winners)

    @abstractmethod
    def p_value(self, differences: Floats) -> float:
        """That two methods differ, from the differences of their errors on independent rows."""

    def unit(self, y: Labels) -> float:
        """The natural size of a `figure`."""
        return 1.0
