"""From the label's cells to a target, in which a row with no label has the code -1, or NaN."""

import reprlib
from dataclasses import replace

import numpy as np

from engine._compute.arrays import LARGEST_VALUE
from engine.errors import InvalidData
from engine.notices import Remedy
from engine.options import Limits
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.ids import Ids, spelling
from engine.tables.cells.table import Column, fold
from engine.tables.columns.feature import Feature
from engine.tables.columns.roles import feature_of, kind_of
from engine.tables.columns.schema import Schema
from engine.tables.columns.types import number
from engine.tables.labels.classes import (
    LABEL_NAMES,
    Label,
    check_classes,
    merge_labels,
    respelled,
    to_labels,
    too_many,
    words_that_are_classes,
)
from engine.tables.labels.targets import Classes, Numbers, Pairs, Target
from engine.tables.options import MarkedPair, TableOptions


def first_target(
    conventions: Conventions, schema: Schema, options: TableOptions, limits: Limits
) -> tuple[Target, Feature | None]:
    """In training. A number comes with the way in which it was read."""
    name, position = schema.label, schema.label_position
    alone = _alone(conventions, name, position)
    if options.task != "regression":
        cells = alone.table.columns[0]
        missing = [] if position is None else _no_labels(conventions, cells, name)
        labels, codes = to_labels(cells, name, missing)
        rows, guessed = (
            int(np.sum(codes >= 0)),
            options.label is None and fold(name) not in LABEL_NAMES,
        )
        quantity = too_many(labels, rows) and kind_of(alone, 0) == "number"
        if not (
            options.task == "auto" and quantity and (guessed or not isinstance(labels[0], str))
        ):
            check_classes(labels, rows, name, guessed=guessed)
            limits.enforce("max_classes", len(labels))
            return Classes(labels, codes), None
    numbers = _numbers(alone, feature := feature_of(alone, 0, "number"))
    if len(np.unique(numbers.truth[~np.isnan(numbers.truth)])) < 2:
        raise InvalidData(f"The label {name!r} never varies, so there is nothing to predict.")
    return numbers, feature


def later_target(
    conventions: Conventions,
    schema: Schema,
    position: int | None,
    known: list[Label],
    limits: Limits,
) -> Target:
    """For a model that is trained. New labels follow the `known` ones."""
    alone = _alone(conventions, schema.label, position)
    if schema.quantity is not None:
        return _numbers(alone, schema.quantity)
    missing = [word for word in conventions.missing if word not in known and position is not None]
    textual = any(isinstance(label, str) for label in known)
    found, places = to_labels(alone.table.columns[0], schema.label, missing, as_written=textual)
    limits.enforce("max_classes", len(found))
    labels, codes = merge_labels(respelled(found, known), known)
    return Classes(labels, np.array([*codes, -1])[places])


def _alone(conventions: Conventions, name: str, position: int | None) -> Conventions:
    """Of a table with the label's column alone."""
    table = conventions.table
    cells = table.beside["y"] if position is None else table.columns[position]
    alone = replace(table, columns=[cells], names=[name], beside={})
    trained = replace(conventions.trained, decimal=conventions.mark or conventions.trained.decimal)
    return Conventions(alone, conventions.options, trained)


def _numbers(alone: Conventions, feature: Feature) -> Numbers:
    values = np.array(number.read(alone, 0, feature))
    if (huge := np.abs(values) > LARGEST_VALUE**0.5).any():
        raise InvalidData(
            "the number is too large.",
            row=int(huge.argmax()),
            column=feature.name,
        )
    return Numbers(values)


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


def paired(pairs: list[MarkedPair], ids: Ids | None, rows: int) -> Pairs:
    names = range(rows) if ids is None else (ids[row] for row in range(rows))
    places: dict[str, int] = {}
    for row, name in enumerate(names):
        if name is not None and places.setdefault(spelling(name), row) != row:
            raise InvalidData(
                f"Two rows have the id {reprlib.repr(name)}, so `pairs` cannot name one."
            )
    ends = np.array(
        [[places.get(spelling(end), -1) for end in (p.a, p.b)] for p in pairs], np.int64
    )
    for at, side in np.argwhere(ends.reshape(-1, 2) < 0)[:1]:
        name, what = (pairs[at].a, pairs[at].b)[side], "number" if ids is None else "id"
        raise InvalidData(f"Pair {at} names {reprlib.repr(name)}, but no row has that {what}.")
    target = Pairs(np.zeros(rows), ends, np.array([pair.same for pair in pairs], bool))
    if not target.teaches:
        raise InvalidData("`pairs` needs some that are the same, and some that are different.")
    return target
