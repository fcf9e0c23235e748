"""The columns that a model was trained on, and how to find them in new rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.arrays import Floats
from engine.errors import InvalidData
from engine.tables.numbers import check_finite, to_numbers
from engine.tables.table import Table


@dataclass(frozen=True)
class Feature:
    name: str
    position: int  # in the training table
    type: Literal["number"] = "number"


@dataclass(frozen=True)
class Ignored:
    name: str
    reason: str


@dataclass(frozen=True)
class Schema:
    features: list[Feature]
    ignored: list[Ignored]
    named: bool
    width: int  # of the training table
    label: str
    label_position: int | None  # None where the labels came beside the rows

    def read(self, table: Table) -> Floats:
        """(rows, features), with NaN for a missing value."""
        if not table.rows:
            return np.empty((0, len(self.features)))
        positions = self._locate(table)
        if isinstance(table.columns, np.ndarray):
            values = table.columns.T.take(positions, axis=1)
        else:
            values = np.empty((table.rows, len(positions)))
            for at, position in enumerate(positions):
                values[:, at] = to_numbers(table.columns[position], self.features[at].name)
        check_finite(values, lambda at: self.features[at].name)
        return values

    def find_label(self, table: Table, wanted: str | int | None) -> int:
        """Where the label is, in rows that are laid out as the training rows were."""
        if wanted is not None:
            return table.position(wanted, "label")
        if table.names is not None and self.label in table.names:
            return table.names.index(self.label)
        if table.names is None and self.label_position is not None and table.width == self.width:
            return self.label_position
        raise InvalidData(
            f"The rows lack the label {self.label!r}. Send `y`, or name it in `label`."
        )

    def _locate(self, table: Table) -> list[int]:
        if table.names is not None:
            places = {name: position for position, name in enumerate(table.names)}
            absent = [feature.name for feature in self.features if feature.name not in places]
            if not absent:
                return [places[feature.name] for feature in self.features]
            if self.named:
                listed = ", ".join(map(repr, absent[:10])) + (", …" if absent[10:] else "")
                raise InvalidData(f"The rows lack a column that the model needs: {listed}.")
        if table.width == len(self.features):
            return list(range(table.width))
        if table.width == self.width:
            return [feature.position for feature in self.features]
        if self.label_position is not None and table.width == self.width - 1:
            return [f.position - (f.position > self.label_position) for f in self.features]
        raise InvalidData(
            f"The rows have {table.width} columns, but the model has {len(self.features)} features."
        )
