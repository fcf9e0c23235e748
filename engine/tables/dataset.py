"""Typed rows, and what is to be predicted of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.notices import Notice
from engine.tables.cells.ids import Ids
from engine.tables.cells.lines import Lines
from engine.tables.cells.scalars import Label
from engine.tables.columns.schema import Schema
from engine.tables.labels.target import Labels, Target
from engine.tables.values import Values
from engine.task import Task, task_named

_STRAY = 10  # spans of the usual times, from their middle


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    values: Values
    target: Target
    groups: Ints  # with none given, each row is its own
    numbers: Ints  # each row's number in the table as sent
    rows_sent: int
    ids: Ids | None  # by row number
    group_names: Ids | None  # likewise
    warnings: list[Notice]
    lines: Lines = field(default_factory=Lines)  # by row number
    cells: dict[str, Ids] = field(default_factory=dict)  # likewise: see `sent_cells`
    corrected: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # by feedback: numbers
    first_added: int | None = None  # the number from which rows are not the training table's

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def grouped(self) -> bool:
        return self.group_names is not None

    @property
    def task(self) -> Task:
        return task_named(self.schema.task)

    @property
    def y(self) -> Labels:
        """The target, where the task offers predictions."""
        assert isinstance(self.target, Labels)
        return self.target

    @cached_property
    def times(self) -> Floats:
        """Where there is a time column. A blank counts as the earliest, and so does a stray such
        as the year 9999, which stands for one."""
        times = self.values.dense[:, self.schema.time_place or 0]
        moments = np.unique(times[~np.isnan(times)])
        if not len(moments):
            return np.zeros(len(times))
        low, high = np.quantile(moments, [0.1, 0.9], method="nearest")
        is_real = np.abs(times - (low + high) / 2) <= _STRAY * (high - low)
        return np.where(is_real, times, times[is_real].min())

    def id_of(self, number: int) -> Label | None:
        return None if self.ids is None else self.ids[number]

    def label_of(self, row: int) -> Label:
        """By its place here, not by its number."""
        return self.target.labels_at(np.array([row]))[0]

    def line_of(self, number: int) -> int | None:
        """From 1, in the file that the row came in. None if its format has no lines."""
        return self.lines[number]

    def take(self, rows: Ints) -> Self:
        """Some of the rows, which must be given in their own order."""
        return self if len(rows) == len(self) else self.at(rows)

    def without(self, names: list[str]) -> Self:
        """Without some features, of which none is the time column."""
        kept = [at for at, name in enumerate(self.schema.names) if name not in names]
        blocks = {kept.index(at): block for at, block in self.values.blocks.items() if at in kept}
        schema = replace(self.schema, features=[self.schema.features[at] for at in kept])
        return replace(self, schema=schema, values=Values(self.values.dense[:, kept], blocks))

    def among(self, numbers: Ints, *, invert: bool = False) -> Self:
        return self.take(np.flatnonzero(np.isin(self.numbers, numbers, invert=invert)))

    def merged(self, other: Self) -> Self:
        """With other rows of the same table, all in their own order."""
        both = replace(
            other,
            values=Values.concatenate([self.values, other.values]),
            target=self.target.joined(other.target),
            groups=np.concatenate([self.groups, other.groups]),
            numbers=np.concatenate([self.numbers, other.numbers]),
        )
        return both.at(np.argsort(both.numbers, kind="stable"))

    def at(self, rows: Ints) -> Self:
        """Some of the rows, in any order."""
        values, groups, numbers = self.values[rows], self.groups[rows], self.numbers[rows]
        target = self.target.take(rows)
        return replace(self, values=values, target=target, groups=groups, numbers=numbers)
