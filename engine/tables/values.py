"""Typed rows: one dense matrix, and a block for each column whose cells are more than a float."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self, cast

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints, gathered
from engine._compute.splice import spliced
from engine.tables.zoned import ZonedTimes
from engine.text import Texts
from engine.text.texts import Strings


class Block(Protocol):
    """The cells of one column. A new kind is listed in the stored `RECORDS`, and in `BLOCKS` if
    every column of its type has one. A date has one only where some row has a zone."""

    @classmethod
    def blank(cls, rows: int) -> Self: ...

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self: ...

    @property
    def nbytes(self) -> int: ...

    def take(self, rows: slice | Ints) -> Self: ...

    def compacted(self) -> Self:
        """Holding nothing of the rows that `take` left out. This is the form that is stored."""

    def cell(self, row: int) -> str | None:
        """As an answer shows it."""

    def codes(self) -> Ints:
        """A number for each row, which two rows share where their cells are equal."""

    def quantity(self) -> Floats:
        """What stands for each cell in the dense matrix, with NaN for a blank."""


BLOCKS: dict[str, type[Block]] = {"text": Texts, "string": Strings}  # by the type of column


@dataclass(frozen=True, eq=False)
class Values:
    """`dense` has a column for each feature: a number, a boolean, a date in days, a category's code
    or a block's `quantity`. A blank is NaN. It may be a mapped file, and is never written to."""

    dense: Floats
    blocks: dict[int, Block] = field(default_factory=dict)  # by column

    @classmethod
    def concatenate(cls, parts: Sequence["Values"]) -> "Values":
        blocks = {
            column: parts[0].block(column).concatenate([part.block(column) for part in parts])
            for column in sorted({column for part in parts for column in part.blocks})
        }
        return Values(np.concatenate([part.dense for part in parts]), blocks)

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Values":
        """Some of the rows. A slice copies nothing."""
        places: slice | Ints
        if isinstance(rows, slice):
            places, dense = rows, self.dense[rows]
        else:
            places = np.flatnonzero(rows) if rows.dtype == bool else cast(Ints, rows)
            dense = gathered(self.dense, places)
        return Values(dense, {column: block.take(places) for column, block in self.blocks.items()})

    @property
    def width(self) -> int:
        return self.dense.shape[1]

    @property
    def nbytes(self) -> int:
        return self.dense.nbytes + sum(block.nbytes for block in self.blocks.values())

    def texts(self, column: int) -> Texts:
        return cast(Texts, self.blocks[column])

    def strings(self, column: int) -> Strings:
        return cast(Strings, self.blocks[column])

    def block(self, column: int) -> Block:
        """Of a text or a date."""
        if column in self.blocks:
            return self.blocks[column]
        return ZonedTimes.in_utc(self.dense[:, column])

    def as_written(self, columns: Ints) -> Floats:
        """These columns of `dense`, with each date on its own clock rather than on UTC's."""
        cells = self.dense[:, columns]
        for column, block in self.blocks.items():
            if isinstance(block, ZonedTimes):
                cells[:, columns == column] = block.local[:, None]
        return cells

    def cell(self, row: int, column: int) -> float | str | None:
        return self.blocks[column].cell(row) if column in self.blocks else self.dense[row, column]

    def comparable(self) -> Floats:
        """A matrix whose entries are equal where the cells are."""
        matrix = self.dense.copy() if self.blocks else self.dense
        for column, block in self.blocks.items():
            matrix[:, column] = block.codes()
        return matrix

    def take_cells(self, sources: Ints) -> "Values":
        """Rows that mix these ones. `sources` (rows, features) names the row of each cell."""
        blocks = {column: block.take(sources[:, column]) for column, block in self.blocks.items()}
        return Values(np.take_along_axis(self.dense, sources, axis=0), blocks)

    def with_column(self, column: int, donors: "Values") -> "Values":
        """With one column's cells taken from as many other rows."""
        dense = self.dense.copy()
        dense[:, column] = donors.dense[:, column]
        blocks = {at: block for at, block in self.blocks.items() if at != column}
        if column in donors.blocks:
            blocks[column] = donors.blocks[column]
        return Values(dense, blocks)

    def spliced(self, kept: Ints, more: "Values") -> "Values":
        """`concatenate([self[kept], more])`, with one copy of the dense matrix instead of two."""
        blocks = {}
        for column in sorted({*self.blocks, *more.blocks}):
            block = self.block(column)
            blocks[column] = block.concatenate([block.take(kept), more.block(column)])
        return Values(spliced(self.dense, kept, more.dense), blocks)

    def compacted(self) -> "Values":
        blocks = {column: block.compacted() for column, block in self.blocks.items()}
        return Values(self.dense, blocks)
