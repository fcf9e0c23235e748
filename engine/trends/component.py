"""What every component of a trend has, when it is fitted and when it predicts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from engine._compute.arrays import Floats, Ints
from engine.spaces.terms import Terms
from engine.splits import Split
from engine.tables import Dataset
from engine.text.grams import Bag
from engine.trends.bins import Bins
from engine.trends.links import Link


class Inputs(NamedTuple):
    """Some rows, as the components read them."""

    positions: Floats  # (rows, terms): see `Terms.positions`
    starts: Ints  # each term's first slot
    bags: list[Bag]  # the n-grams of each column of text


class Attribution(NamedTuple):
    """What it takes to part the scores of some rows by column."""

    background: Floats  # the positions of the rows that those are compared with
    term_columns: Ints
    text_columns: list[int]


class Component(Protocol):
    @property
    def name(self) -> str | None:
        """In the model's `trend`. None if it adds nothing."""

    def add_to(self, scores: Floats, inputs: Inputs) -> None: ...

    def attribute(self, parts: Floats, inputs: Inputs, attribution: Attribution) -> None:
        """Add each column's part to `parts` (rows, columns, outputs). A row's parts sum to what
        `add_to` adds, but for a constant."""


@dataclass(frozen=True, eq=False)
class Problem:
    """What each component is fitted to, once for each split. The last may hold no rows."""

    data: Dataset
    splits: list[Split]
    terms: Terms
    positions: Floats
    design: csr_array
    link: Link
    fast: bool
    overdue: Callable[[], bool]
    recency: Floats | None = None  # each row's weight, where later ones count for more

    def weights(self, rows: Ints) -> Floats | None:
        return None if self.recency is None else self.recency[rows] / self.recency[rows].mean()

    @cached_property
    def bins(self) -> Bins:
        return Bins.of(self.positions, len(self.terms.quantities))

    @cached_property
    def units(self) -> tuple[float, float]:
        return self.link.units(self.data.y.outputs)

    @cached_property
    def outputs(self) -> Floats:
        offset, scale = self.units
        return (self.data.y.outputs - offset) / scale

    @cached_property
    def intercept(self) -> Floats:
        return self.link.intercept(self.outputs)

    @cached_property
    def held_outputs(self) -> Floats:
        """Of each split's held rows in turn, which is the order of all out-of-fold scores."""
        return self.outputs[np.concatenate([split.held for split in self.splits])]


class ComponentFit(Protocol):
    """A component as each split has learned it. It may have several parts, or none."""

    @property
    def scores(self) -> list[Floats]:
        """What each part adds to the intercept, on rows that it did not learn from."""

    def weighted(self, fold: int, weights: Floats) -> tuple[Component, Floats | float]:
        """One split's component, with a weight on each part, and what it adds to the bias."""
