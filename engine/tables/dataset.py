"""Typed, labelled rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Ints
from engine.tables.ids import Ids
from engine.tables.labels import Label
from engine.tables.schema import Schema
from engine.tables.table import Notice

_BY_ROW = ("values", "labels", "groups", "numbers")


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    values: Floats  # (rows, features): a category is its code, and a missing value NaN
    labels: Ints  # each row's place in `classes`
    classes: list[Label]
    groups: Ints  # with none given, each row is its own
    numbers: Ints  # each row's number in the table as sent
    rows_sent: int
    ids: Ids | None  # by row number
    group_names: Ids | None  # likewise
    warnings: list[Notice]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def grouped(self) -> bool:
        return self.group_names is not None

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.classes))

    @cached_property
    def class_array(self) -> NDArray[Any]:
        mixed = len(set(map(type, self.classes))) > 1
        return np.array(self.classes, dtype=object if mixed else None)

    def id_of(self, number: int) -> Label | None:
        return None if self.ids is None else self.ids[number]

    def take(self, rows: Ints) -> Self:
        """Some of the rows, which must be given in their own order."""
        if len(rows) == len(self):
            return self
        return replace(self, **{key: getattr(self, key)[rows] for key in _BY_ROW})

    def merged(self, other: Self) -> Self:
        """With other rows of the same table, all in their own order."""
        order = np.argsort(np.concatenate([self.numbers, other.numbers]), kind="stable")
        parts: Any = {
            key: np.concatenate([getattr(self, key), getattr(other, key)])[order] for key in _BY_ROW
        }
        return replace(self, **parts)
