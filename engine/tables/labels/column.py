"""The label's column, which a task reads as classes or as numbers."""

import reprlib
from dataclasses import replace
from functools import cached_property

import numpy as np

from engine._compute.arrays import LARGEST_VALUE, Floats, Ints
from engine.errors import InvalidData
from engine.notices import Remedy
from engine.options import Limits
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.scalars import Label
from engine.tables.cells.table import Column, Refusals, fold
from engine.tables.columns.feature import Feature
from engine.tables.columns.roles import LABEL_NAMES, feature_of, kind_of
from engine.tables.columns.schema import Schema
from engine.tables.columns.types import number
from engine.tables.labels.classes import (
    merge_labels,
    respelled,
    to_labels,
    words_that_are_classes,
)
from engine.tables.labels.quantities import has_few_levels, is_quantity

_MANY_CLASSES = 20
_COLUMNS_SEARCHED = 200  # for a likelier label, from the last one back


class LabelColumn:
    """A row with no label gets the code -1, or NaN."""

    def __init__(
        self, conventions: Conventions, schema: Schema, position: int | None, *, is_named: bool
    ) -> None:
        """With no `position`, the labels are beside the rows. `is_named` says that an option named
        the column."""
        self._conventions, self._position = conventions, position
        self._features = schema.features
        self.name, self.rows = schema.label, conventions.table.rows
        self.is_given = is_named or "y" in conventions.table.beside
        self._is_guessed = not is_named and fold(self.name) not in LABEL_NAMES
        self.quantity: Feature | None = schema.quantity  # how it is read, once it is a number

    @property
    def is_quantity(self) -> bool:
        """Whether it holds numbers that measure something, rather than a few levels or codes."""
        if self._kind != "number":
            return False
        # A stray word is refused later, and only if the column is a quantity.
        alone = self._alone
        lenient = Conventions(alone.table, alone.options, alone.trained, Refusals(skip=True))
        feature = feature_of(lenient, 0, "number")
        numbers = np.asarray(number.read(lenient, 0, feature))
        return is_quantity(numbers[~np.isnan(numbers)], self.name, has_unit=bool(feature.unit))

    def checked_classes(self, limits: Limits, *, asked_for: bool) -> tuple[list[Label], Ints]:
        """For training: the classes, and each row's place among them. `asked_for` says that an
        option chose the task."""
        labels, codes = self._classes
        self._check_classes(labels, int(np.sum(codes >= 0)), asked_for=asked_for)
        limits.enforce("max_classes", len(labels))
        return labels, codes

    def classes_after(self, known: list[Label], limits: Limits) -> tuple[list[Label], Ints]:
        """The same for a trained model. New classes follow the `known` ones."""
        words = [] if self._position is None else self._conventions.missing
        missing = [word for word in words if word not in known]
        textual = any(isinstance(label, str) for label in known)
        found, places = to_labels(self._cells, self.name, missing, as_written=textual)
        limits.enforce("max_classes", len(found))
        labels, codes = merge_labels(respelled(found, known), known)
        return labels, np.array([*codes, -1])[places]

    def numbers(self) -> Floats:
        self.quantity = self.quantity or feature_of(self._alone, 0, "number")
        values = np.array(number.read(self._alone, 0, self.quantity))
        huge = np.abs(values) > LARGEST_VALUE**0.5
        if huge.any():
            raise InvalidData("the number is too large.", row=int(huge.argmax()), column=self.name)
        return values

    def _check_classes(self, labels: list[Label], rows: int, *, asked_for: bool) -> None:
        if len(labels) < 2:
            found = f"only one class, {reprlib.repr(labels[0])}" if labels else "no labels"
            raise InvalidData(
                f"The label {self.name!r} has {found}. At least two classes are needed.",
                remedies=self._likelier_labels() if self._is_guessed else [],
            )
        # Records to be matched may be mostly of entities that occur once.
        may_be_classes = len(labels) < rows
        if asked_for and may_be_classes and not self.is_quantity:
            return
        if len(labels) >= _MANY_CLASSES and len(labels) > 0.9 * rows:
            finding = f"has {len(labels):,} different values in {rows:,} rows"
        elif self._kind == "date" and not has_few_levels(len(labels), rows):
            finding = f"holds {len(labels):,} different dates"
        else:
            return
        remedies = self._likelier_labels()
        if self._kind == "number":
            remedies.append(Remedy("If it is a number to predict", "task", "regression"))
        if may_be_classes and not self.is_quantity:
            remedies.append(Remedy("If each is a class", "task", "classification"))
        raise InvalidData(f"The label {self.name!r} {finding}.", remedies=remedies)

    def _likelier_labels(self) -> list[Remedy]:
        """The columns with the fewest values, and then the last columns of numbers."""
        if self._position is None:
            return []
        levels, numbers = {}, []
        for feature in reversed(self._features[-_COLUMNS_SEARCHED:]):
            count = len(self._conventions.sample(feature.position).unique())
            if 1 < count <= _MANY_CLASSES and feature.type not in ("date", "text"):
                levels[feature.name] = count
            elif count > 1 and feature.type == "number":
                numbers.append(feature.name)
        names = [*sorted(levels, key=levels.__getitem__), *numbers]
        when = "If it is the wrong column"
        return [Remedy(when, "label", name) for name in names[:3]] or [Remedy(when, "label")]

    @cached_property
    def _kind(self) -> str:
        return kind_of(self._alone, 0)

    @cached_property
    def _cells(self) -> Column:
        table = self._conventions.table
        return table.beside["y"] if self._position is None else table.columns[self._position]

    @cached_property
    def _alone(self) -> Conventions:
        """Of a table with this column alone."""
        whole = self._conventions
        alone = replace(whole.table, columns=[self._cells], names=[self.name], beside={})
        trained = replace(whole.trained, decimal=whole.mark or whole.trained.decimal)
        return Conventions(alone, whole.options, trained)

    @cached_property
    def _classes(self) -> tuple[list[Label], Ints]:
        if self._position is None:
            return to_labels(self._cells, self.name, missing=[])
        return to_labels(
            self._cells, self.name, _no_labels(self._conventions, self._cells, self.name)
        )


def _no_labels(conventions: Conventions, cells: Column, name: str) -> list[str]:
    """The words that mean a row has no label."""
    if conventions.options.missing_values is not None:
        return conventions.missing
    classes = words_that_are_classes(cells, name, conventions.missing)
    if classes:
        remedy = Remedy("If it means that a row has no label", "missing_values", classes[:1])
        finding = f"{classes[0]!r} was read as a class."
        conventions.warn("missing_word", name, finding, remedies=[remedy])
    return [word for word in conventions.missing if word not in classes]
