"""The columns that a model was trained on, and how to find and read them in new rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from engine._compute.arrays import LARGEST_VALUE, Floats
from engine._compute.threads import in_parallel
from engine.errors import InvalidData
from engine.tables.columns import COLUMN_TYPES
from engine.tables.conventions import Conventions
from engine.tables.feature import UNSEEN, Feature
from engine.tables.ids import Ids
from engine.tables.labels import Label, default_label
from engine.tables.options import FileOptions
from engine.tables.table import Format, Notice, Table, listed


@dataclass(frozen=True)
class Ignored:
    name: str
    reason: str


class Rows(NamedTuple):
    values: Floats  # (rows, features): a category is its code, and a missing value NaN
    ids: Ids | None
    warnings: list[Notice]

    @property
    def listed_ids(self) -> list[Label | None] | None:
        return None if self.ids is None else [self.ids[row] for row in range(len(self.values))]


@dataclass(frozen=True)
class Schema:
    features: list[Feature]
    ignored: list[Ignored]
    named: bool
    width: int  # of the training table
    label: str
    label_position: int | None  # None where the labels came beside the rows
    id_column: str | None
    group_column: str | None
    format: Format

    def read(self, table: Table, options: FileOptions | None = None) -> Rows:
        """New rows, with the types that training found."""
        if not table.rows:
            return Rows(np.empty((0, len(self.features))), None, [])
        conventions = Conventions(table, options or FileOptions(), self.format)
        values = self.convert(conventions, self._locate(table))
        ids = table.beside.get("ids")
        if ids is None and self.id_column and table.names:
            (at,) = table.find([self.id_column])
            ids = None if at is None else table.columns[at]
        warnings = [*table.warnings, *self._unseen(values)]
        return Rows(values, None if ids is None else Ids.of(ids), warnings)

    def grown(self, table: Table, options: FileOptions) -> Self:
        """Knowing the categories of new rows too. The old ones keep their codes."""
        conventions, features = Conventions(table, options, self.format), []
        for feature, position in zip(self.features, self._locate(table), strict=True):
            if feature.type == "category":
                met = sorted(conventions.categories(position).dictionary.to_pylist())
                new = [each for each in met if feature.codes([each]) == [UNSEEN]]
                feature = replace(feature, categories=[*feature.categories, *new])
            features.append(feature)
        return replace(self, features=features)

    def convert(self, conventions: Conventions, positions: list[int]) -> Floats:
        table = conventions.table
        if isinstance(table.columns, np.ndarray) and self.all_numbers and not conventions.codes:
            values = table.columns.T.take(positions, axis=1)
        else:
            values = np.empty((table.rows, len(positions)), order="F")

            def fill(columns: slice) -> None:
                for at in range(columns.start, columns.stop):
                    feature = self.features[at]
                    values[:, at] = COLUMN_TYPES[feature.type].read(
                        conventions, positions[at], feature
                    )

            in_parallel(fill, len(positions), 100_000 // table.rows + 1)
        if max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > LARGEST_VALUE:
            row, at = np.argwhere(np.abs(values) > LARGEST_VALUE)[0]
            raise InvalidData(
                f"Row {row}, column {self.features[at].name!r}: {values[row, at]} is too large for "
                f"a distance. Values must be finite, and within ±{LARGEST_VALUE}."
            )
        return values

    def find_label(self, table: Table, wanted: str | int | None) -> int:
        """Where the label is, in rows that are laid out as the training rows were."""
        if wanted is not None:
            return table.position(wanted, "label")
        if table.names is not None and (at := table.find([self.label])[0]) is not None:
            return at
        if (
            self.label_position is not None
            and table.width == self.width
            and not (self.named and table.names)
        ):
            return self.label_position
        if not (self.named or table.features_only) and table.width == len(self.features) + 1:
            return default_label(table, list(range(table.width)))
        raise InvalidData(
            f"The rows lack the label {self.label!r}. Send `y`, or name it in `label`."
        )

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def all_numbers(self) -> bool:
        return all(feature.type in ("number", "boolean") for feature in self.features)

    def _locate(self, table: Table) -> list[int]:
        if table.names is not None:
            places = table.find(self.names)
            absent = [name for name, at in zip(self.names, places, strict=True) if at is None]
            if not absent:
                return [at for at in places if at is not None]
            if self.named:
                names = listed([*map(repr, absent)])
                raise InvalidData(f"The rows lack a column that the model needs: {names}.")
        if table.width == len(self.features):
            return list(range(table.width))
        if table.width == self.width:
            return [feature.position for feature in self.features]
        if self.label_position is not None and table.width == self.width - 1:
            return [f.position - (f.position > self.label_position) for f in self.features]
        raise InvalidData(
            f"The rows have {table.width} columns, but the model has {len(self.features)} features."
        )

    def _unseen(self, values: Floats) -> list[Notice]:
        notices = []
        for at, feature in enumerate(() if self.all_numbers else self.features):
            if feature.type == "category" and len(rows := np.flatnonzero(values[:, at] == UNSEEN)):
                detail = (
                    f"Column {feature.name!r} has a category that training never saw, and which "
                    f"matches no known one. Rows with such: {len(rows):,}, from row {rows[0]} on."
                )
                notices.append(Notice("unseen_category", detail))
        return notices
