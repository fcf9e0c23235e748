"""Typed, labelled rows: what a table means."""

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import StrictInt

from engine.arrays import Floats, Ints, codes_by_first_appearance
from engine.errors import InvalidData, InvalidOption
from engine.limits import Limits
from engine.parameters import Options
from engine.tables.labels import Label, check_classes, find_label, to_labels
from engine.tables.schema import Feature, Ignored, Schema
from engine.tables.table import Table

_LABEL_NAMES = ("label", "class", "target", "y")


class TableOptions(Options):
    label: str | StrictInt | None = None
    """The label column's name, or its position from 0. By default a column named label, class,
    target or y; else the last."""
    group_column: str | StrictInt | None = None
    """The column that names each row's patient, speaker or batch. No split parts a group."""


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
    groups: Ints  # with none given, each row is its own
    grouped: bool
    numbers: Ints  # each row's number in the table as sent
    rows_sent: int
    warnings: list[Notice] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.classes))

    @cached_property
    def class_array(self) -> NDArray[Any]:
        mixed = len(set(map(type, self.classes))) > 1
        return np.array(self.classes, dtype=object if mixed else None)

    def take(self, rows: Ints) -> Self:
        """Some of the rows, which must be given in their own order."""
        if len(rows) == len(self):
            return self
        return dataclasses.replace(
            self,
            values=self.values[rows],
            labels=self.labels[rows],
            groups=self.groups[rows],
            numbers=self.numbers[rows],
        )


def interpret(
    table: Table, options: TableOptions, limits: Limits, set_aside: dict[int, str] | None = None
) -> Dataset:
    """Find the label and the features, and check that they can be learned from. `set_aside` gives
    the reason for each column that is already known to be neither."""
    if not table.rows:
        raise InvalidData("There are no rows to train on.")
    limits.enforce("max_training_rows", table.rows)
    ignored = dict(set_aside or {})
    if options.group_column is not None:
        ignored[table.position(options.group_column, "group_column")] = "It is the `group_column`."
    free = [at for at in range(table.width) if at not in ignored]
    position = None if table.labels is not None else _label_position(table, options.label, free)
    features = [Feature(table.name(at), at) for at in free if at != position]
    if not features:
        raise InvalidData("There are no feature columns beside the label.")
    limits.enforce("max_features", len(features))

    label = str(options.label or "y") if position is None else table.name(position)
    classes, labels = to_labels(
        table.labels if position is None else table.columns[position], label
    )
    check_classes(classes, int(np.sum(labels >= 0)), label)
    limits.enforce("max_classes", len(classes))
    reasons = [Ignored(table.name(at), reason) for at, reason in sorted(ignored.items())]
    schema = Schema(features, reasons, table.names is not None, table.width, label, position)
    data = _labelled(table, options, schema, classes, labels)
    if data.grouped and np.ptp(data.groups) == 0:
        raise InvalidData("All rows are in one group, so none could be scored. Give two or more.")
    return data


def interpret_as(
    table: Table, options: TableOptions, limits: Limits, schema: Schema, known: list[Label]
) -> Dataset:
    """Labelled rows for a model that is already trained. New labels follow the `known` ones."""
    if not table.rows:
        raise InvalidData("There are no rows to score.")
    cells = table.labels
    if cells is None:
        cells = table.columns[schema.find_label(table, options.label)]
    found, labels = to_labels(cells, schema.label, as_text=True)
    limits.enforce("max_classes", len(found))
    codes = [find_label(label, known) for label in found]
    new = [label for label, code in zip(found, codes, strict=True) if code is None]
    following = iter(range(len(known), len(known) + len(new)))
    recoded = np.array([*(next(following) if code is None else code for code in codes), -1])
    data = _labelled(table, options, schema, [*known, *new], recoded[labels])
    if not len(data):
        raise InvalidData(f"No row has a value for the label {schema.label!r}.")
    if new:
        detail = f"The model has never seen {len(new)} of these labels, such as {new[0]!r}."
        data.warnings.append(Notice("unknown_label", detail))
    return data


def _labelled(
    table: Table, options: TableOptions, schema: Schema, classes: list[Label], labels: Ints
) -> Dataset:
    warnings, numbers, groups = [], np.arange(table.rows), _groups(table, options)
    if left_out := np.sum(labels < 0):
        detail = f"Rows with no label were left out: {left_out:,}, from row {labels.argmin()} on."
        warnings.append(Notice("missing_label", detail))
    return Dataset(
        schema=schema,
        values=schema.read(table),
        labels=labels,
        classes=classes,
        groups=numbers if groups is None else groups,
        grouped=groups is not None,
        numbers=numbers,
        rows_sent=table.rows,
        warnings=warnings,
    ).take(np.flatnonzero(labels >= 0))


def _groups(table: Table, options: TableOptions) -> Ints | None:
    cells = table.groups
    if options.group_column is not None:
        if cells is not None:
            raise InvalidOption("Give `groups` or `group_column`, not both.")
        cells = table.columns[table.position(options.group_column, "group_column")]
    if cells is None:
        return None
    groups = to_labels(cells, "groups", as_text=True)[1]
    if groups.min() < 0:
        raise InvalidData(f"Row {groups.argmin()} has no group. Give every row one.")
    return codes_by_first_appearance(groups)


def _label_position(table: Table, wanted: str | int | None, free: list[int]) -> int:
    if wanted is not None:
        return table.position(wanted, "label")
    if table.features_only:
        raise InvalidData("X has no labels. Send `y` beside it, with one label per row.")
    places = {table.name(at).casefold(): at for at in reversed(free)}
    return next((places[name] for name in _LABEL_NAMES if name in places), max(free, default=0))
