"""A table's records, ready to be searched and compared."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine._compute.arrays import Bools, Ints, Singles, slices
from engine.linkage.blocking import Blocks, KeyRule
from engine.linkage.cells import Cells
from engine.linkage.comparisons import MEASURES, compare
from engine.linkage.tokens import Frequencies

_NO_SOURCE = 2**24  # plus its row: the group of a row that is a source of its own
_MEASURES_AT_ONCE = 2**19


@dataclass(frozen=True, eq=False)
class RecordIndex:
    """A removed row keeps its number here, and is never found."""

    cells: Cells
    frequencies: Frequencies
    blocks: list[Blocks]  # each of the rows that follow those of the one before
    is_gone: Bools

    @classmethod
    def of(cls, cells: Cells) -> Self:
        blocks = Blocks.of(cells, KeyRule.of(cells))
        return cls(cells, Frequencies.of(cells), [blocks], np.zeros(len(cells), bool))

    def edited(self, kept: Ints, added: Cells) -> Self:
        is_gone = np.append(np.ones(len(self.cells), bool), np.zeros(len(added), bool))
        is_gone[kept] = False
        if not len(added):
            return replace(self, is_gone=is_gone)
        blocks = [*self.blocks, Blocks.of(added, self.blocks[0].rule)]
        return type(self)(self.cells.followed_by(added), self.frequencies, blocks, is_gone)

    @cached_property
    def groups(self) -> Ints:
        """Rows of one group never match: those of a source, or else a row alone."""
        sources = self.cells.sources
        groups = np.where(sources >= 0, sources, _NO_SOURCE + np.arange(len(sources)))
        return np.where(self.is_gone, -1, groups)

    @cached_property
    def candidates(self) -> int:
        """For each record, which has one match in each other source, or else any number."""
        others = self.cells.sources.max(initial=-1)
        return 20 if others < 0 else int(np.clip(8 + 4 * others, 12, 32))

    def search(self, queries: Cells, query_groups: Ints, groups: Ints, count: int) -> Ints:
        """`count` rows from each set of blocks, outside each query's group, and padded with -1."""
        found, first = [], 0
        for blocks in self.blocks:
            own = groups[first : first + len(blocks.norms)]
            rows = blocks.search(queries, query_groups, own, count)
            found.append(np.where(rows >= 0, rows + first, -1))
            first += len(own)
        return np.hstack(found)

    def compare(self, left: Cells, a: Ints, right: Cells, b: Ints) -> Singles:
        return compare(left, a, right, b, self.frequencies)

    def batches(self, count: int, pairs_each: int = 1) -> Iterator[slice]:
        """Slices of as many things as have measures that fit in the cache."""
        return slices(
            count, _MEASURES_AT_ONCE // (pairs_each * (self.cells.width + 1) * MEASURES) + 1
        )
