"""Typed, labelled rows: what a table means."""

import dataclasses
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import StrictInt

from engine.arrays import Floats, Ints
from engine.errors import InvalidData
from engine.limits import Limits
from engine.parameters import Options
from engine.tables.labels import Label, check_classes, to_labels
from engine.tables.schema import Feature, Ignored, Schema
from engine.tables.table import Table

_LABEL_NAMES = ("label", "class", "target", "y")


class TableOptions(Options):
    label: str | StrictInt | None = None
    """The label column's name, or its position from 0. By default a column named label, class,
    target or y; else the last."""


@dataclass(frozen=True)
class Notice:
    """Something that the caller should know, which did not stop the work."""

    code: str
    detail: str


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    values: Floats  # (rows, features), with NaN for a missing value
    labels: Ints  # each row's place in `classes`
    classes: list[Label]
    numbers: Ints  # each row's number in the table as sent
    rows_sent: int
    warnings: list[Notice] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.classes))

    def take(self, rows: Ints) -> Self:
        if len(rows) == len(self):
            return self
        return dataclasses.replace(
            self, values=self.values[rows], labels=self.labels[rows], numbers=self.numbers[rows]
        )


def interpret(
    table: Table, options: TableOptions, limits: Limits, set_aside: dict[int, str] | None = None
) -> Dataset:
    """Find the label and the features, and check that they can be learned from. `set_aside`
    gives the reason for each column that is already known to be neither."""
    if not table.rows:
        raise InvalidData("There are no rows to train on.")
    limits.enforce("max_training_rows", table.rows)
    ignored = set_aside or {}
    free = [at for at in range(table.width) if at not in ignored]
    if not free:
        raise InvalidData("There are no feature columns.")
    position = None if table.labels is not None else _label_position(table, options.label, free)
    label = str(options.label or "y") if position is None else table.name(position)
    features = [Feature(table.name(at), at) for at in free if at != position]
    if not features:
        raise InvalidData(f"There are no feature columns beside the label {label!r}.")
    limits.enforce("max_features", len(features))

    classes, labels = to_labels(
        table.labels if position is None else table.columns[position], label
    )
    labelled = np.flatnonzero(labels >= 0)
    check_classes(classes, len(labelled), label)
    limits.enforce("max_classes", len(classes))
    warnings = []
    if left_out := table.rows - len(labelled):
        detail = f"Rows with no label were left out: {left_out:,}, from row {labels.argmin()} on."
        warnings.append(Notice("missing_label", detail))

    reasons = [Ignored(table.name(at), reason) for at, reason in sorted(ignored.items())]
    schema = Schema(features, reasons, table.names is not None, table.width, label, position)
    numbers = np.arange(table.rows)
    data = Dataset(schema, schema.read(table), labels, classes, numbers, table.rows, warnings)
    return data.take(labelled)


def _label_position(table: Table, wanted: str | int | None, free: list[int]) -> int:
    if wanted is not None:
        return table.position(wanted, "label")
    if table.features_only:
        raise InvalidData("X has no labels. Send `y` beside it, with one label per row.")
    places = {table.name(at).casefold(): at for at in reversed(free)}
    return next((places[name] for name in _LABEL_NAMES if name in places), max(free, default=0))
