"""The label's column, which a task reads as classes or as numbers."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engine._compute.arrays import LARGEST_VALUE, Floats, Ints
from engine.errors import InvalidData
from engine.notices import Remedy
from engine.options import Limits
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.scalars import Label
from engine.tables.cells.table import Column, fold
from engine.tables.columns.feature import Feature
from engine.tables.columns.roles import LABEL_NAMES, feature_of, kind_of
from engine.tables.columns.schema import Schema
from engine.tables.columns.types import number
from engine.tables.labels.classes import (
    check_classes,
    merge_labels,
    respelled,
    to_labels,
    too_many,
    words_that_are_classes,
)


class LabelColumn:
    """A row with no label gets the code -1, or NaN."""

    def __init__(
        self, conventions: Conventions, schema: Schema, position: int | None, *, is_named: bool
    ) -> None:
        """With no `position`, the labels are beside the rows. `is_named` says that an option named
        the column."""
        self._conventions, self._position = conventions, position
        self.name, self.rows = schema.label, conventions.table.rows
        self.is_given = is_named or "y" in conventions.table.beside
        self._is_guessed = not is_named and fold(self.name) not in LABEL_NAMES
        self.quantity: Feature | None = schema.quantity  # how it is read, once it is a number

    @property
    def is_quantity(self) -> bool:
        """Whether it holds numbers, of which too many differ for them to be classes."""
        labels, codes = self._classes
        if not too_many(labels, int(np.sum(codes >= 0))) or kind_of(self._alone, 0) != "number":
            return False
        return self._is_guessed or not isinstance(labels[0], str)

    def checked_classes(self, limits: Limits) -> tuple[list[Label], Ints]:
        """For training: the classes, and each row's place among them."""
        labels, codes = self._classes
        check_classes(labels, int(np.sum(codes >= 0)), self.name, guessed=self._is_guessed)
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
