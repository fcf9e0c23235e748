"""A category, or a cycle of a date, becomes the place that was learned for it.

That is a linear map of one feature of 0 and 1 for each level, done as a look-up, so a column may
keep any number of codes. A code that training never saw lies at the origin.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import block_diag, csr_array

from engine._compute.arrays import Floats, Ints
from engine.spaces.encoders.base import ColumnEncoder
from engine.spaces.terms import Levels
from engine.tables import Schema, Values


@dataclass(frozen=True, eq=False)
class PlaceEncoder(ColumnEncoder):
    levels: Levels
    places: Floats  # (slots, axes): each term's levels, and then a row of zeros

    @cached_property
    def sources(self) -> Ints:  # type: ignore[override]
        return self.levels.columns.repeat(self.places.shape[1])

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *self.levels.sizes + 1])[:-1]

    def encode(self, values: Values) -> Floats:
        levels = self.levels.of(values)
        slots = np.where(np.isnan(levels), self.levels.sizes, levels).astype(np.int64)
        return self.places[slots + self._starts].reshape(len(values), len(self.sources))

    def listed(self, schema: Schema) -> tuple[list[str], csr_array]:
        terms = list(enumerate(np.split(self.places, self._starts[1:])))
        names = [name for term, _ in terms for name in self.levels.names(term, schema)]
        return names, block_diag([csr_array(places[:-1]) for _, places in terms], "csr")

    def categories(self, column: int) -> Ints:
        (terms,) = np.nonzero(self.levels.columns == column)
        return self.levels.codes(terms[0]) if len(terms) else terms
