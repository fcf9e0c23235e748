"""Rows that are sent to a trained model, for it to keep.

A row whose id the model knows replaces the old row, and need only bring the columns that change.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine._compute.arrays import Bools, Ints
from engine.errors import InvalidData
from engine.notices import Remedy
from engine.options import Limits
from engine.tables import (
    Dataset,
    Ids,
    KeptOptions,
    Label,
    Notice,
    Schema,
    Table,
    dataset_of,
    group_position,
    labelled,
    later_groups,
    later_target,
    listed,
    position_of,
    spelling,
)
from engine.task import task_named
from engine.updates.rows import edited, sharing_ids


@dataclass(frozen=True, eq=False)
class Examples:
    """As they were read. `completed` makes them fit to add."""

    rows: Dataset  # new classes and categories follow the known ones
    omitted: dict[str, Bools]  # for each feature and carried column, the rows that leave it out
    omitted_labels: Bools
    lacking: list[str]  # the columns without which a new row is refused

    @classmethod
    def read(
        cls, table: Table, options: KeptOptions, limits: Limits, schema: Schema, known: list[Label]
    ) -> Self:
        task_named(schema.task).require("examples", "An added row")
        ids, groups = id_position(table, options, schema), group_position(table, options, schema)
        if ids is not None:
            table = replace(table, beside={**table.beside, "ids": table.columns[ids]})
        absent = _absent_features(table, schema) if "ids" in table.beside else []
        everywhere = dict.fromkeys(absent, np.ones(table.rows, bool))
        table = replace(table, omitted={**table.omitted, **everywhere})
        # A record may leave out some columns even of a new row, as it may in a prediction.
        lacking = [] if table.of_records and absent != schema.names else absent
        strangers = schema.unknown_columns(table.without(ids, groups)) if schema.named else []

        try:
            label = None if "y" in table.beside else schema.find_label(table, options.label)
            omitted_labels = _omitted_at(table, label)
        except InvalidData:
            if "ids" not in table.beside or strangers:  # one of which may be the label
                raise
            table = table.with_beside(y=[None] * table.rows)
            label, omitted_labels = None, np.ones(table.rows, bool)
            lacking = [*lacking, schema.label]
        target = later_target(table, options, schema, label, known, limits)

        # Left in, these could be taken for features of rows that are matched by position.
        features = table.without(label, None if ids in table.find(schema.names) else ids)
        schema = schema.with_new_categories(features, options)
        rows = schema.read(features, options)
        rows.warnings.extend(_passed_over(table.without(label, ids, groups), schema))
        names = later_groups(table, options, schema, _omitted_at(table, groups))
        omitted = _omitted(table, schema)
        return cls(dataset_of(table, schema, rows, target, names), omitted, omitted_labels, lacking)

    def completed(self, held: Dataset) -> Dataset:
        """With each cell that was left out taken from the last row before it that has its id,
        among the `held` rows or here. Of the rows here that share an id, the last one stands."""
        rows, replaced = self.rows, held.take(sharing_ids(held, self.rows))
        both = edited(replaced, rows.numbers[:0], rows)
        previous = _previous_of_same_id(both)[len(replaced) :]
        if self.lacking and len(new := np.flatnonzero(previous < 0)):
            raise InvalidData(
                "the row has no id that the model knows, so it needs every column. The rows lack "
                f"{listed([*map(repr, self.lacking)])}.",
                row=int(new[0]),
                column=self.lacking[0],
            )

        def sources(omitted: Bools) -> Ints:
            """For each row, the place in `both` of the row whose cell it takes."""
            places = np.arange(len(both))
            for row in np.flatnonzero(omitted & (previous >= 0)):
                places[len(replaced) + row] = places[previous[row]]
            return places[len(replaced) :]

        def filled(names: Ids, omitted: Bools) -> Ids:
            return Ids.of([names[number] for number in both.numbers[sources(omitted)]])

        values, cells = rows.values, dict(rows.cells)
        for name, omitted in self.omitted.items():
            if name in rows.schema.names:
                at = rows.schema.names.index(name)
                values = values.with_column(at, both.values[sources(omitted)])
            if name in both.cells:
                cells[name] = filled(both.cells[name], omitted)
        target = both.target.take(sources(self.omitted_labels))
        groups = both.group_names
        if groups is not None:
            groups = filled(groups, ~groups.named[both.numbers[len(replaced) :]])
        rows = replace(rows, values=values, cells=cells, target=target, group_names=groups)
        return _as_kept(_last_of_each_id(labelled(rows)), held)


def id_position(table: Table, options: KeptOptions, schema: Schema) -> int | None:
    """Of the column that the options name, or that training had. A model that was trained with
    none takes a column named `id`."""
    if options.id_column is not None or "ids" in table.beside or table.names is None:
        return position_of("id_column", table, options)
    if schema.id_column is not None:
        return table.find([schema.id_column])[0]
    (position,) = table.find(["id"])
    is_free = position is not None and table.name(position) in schema.unknown_columns(table)
    return position if is_free else None


def _absent_features(table: Table, schema: Schema) -> list[str]:
    """None, where the rows are matched by position. A vector stands for each of its entries."""
    if table.names is None:
        return []
    places = zip(table.find(schema.names), table.find(_columns_of(schema.names)), strict=True)
    absent = [name for name, at in zip(schema.names, places, strict=True) if at == (None, None)]
    return absent if schema.named or len(absent) < len(schema.names) else []


def _columns_of(names: list[str]) -> list[str]:
    return [name.rpartition("[")[0] if name.endswith("]") else name for name in names]


def _omitted(table: Table, schema: Schema) -> dict[str, Bools]:
    names = [*schema.names, *schema.carried]
    if table.names is None or not schema.named:
        return {name: table.omitted[name] for name in names if name in table.omitted}
    omitted = {}
    for name, column, at in zip(names, _columns_of(names), table.find(names), strict=True):
        if column in table.omitted:
            omitted[name] = table.omitted[column]
        elif at is None:
            omitted[name] = np.full(table.rows, table.find([column]) == [None])
        else:
            omitted[name] = _omitted_at(table, at)
    return {name: rows for name, rows in omitted.items() if rows.any()}


def _omitted_at(table: Table, position: int | None) -> Bools:
    nobody = np.zeros(table.rows, bool)
    return nobody if position is None else table.omitted.get(table.name(position), nobody)


def _passed_over(table: Table, schema: Schema) -> Iterator[Notice]:
    """Their sender may think that they are learned from, or that they name the rows."""
    if schema.named and (names := schema.unknown_columns(table)):
        finding = (
            f"Columns that training did not have were passed over: {listed([*map(repr, names)])}. "
            "To learn from one, train again."
        )
        remedy = Remedy("If one holds the rows' ids", "id_column")
        yield Notice.of("unknown_columns", finding, names, remedies=[remedy])


def _previous_of_same_id(data: Dataset) -> Ints:
    """For each row, the place of the last one before it that has its id, or -1."""
    latest, previous = dict[str, int](), np.full(len(data), -1)
    for place, name in enumerate(map(data.id_of, data.numbers)):
        if name is not None:
            previous[place] = latest.get(spelling(name), -1)
            latest[spelling(name)] = place
    return previous


def _last_of_each_id(rows: Dataset) -> Dataset:
    return rows.take(np.setdiff1d(np.arange(len(rows)), _previous_of_same_id(rows)))


def _as_kept(rows: Dataset, held: Dataset) -> Dataset:
    """They are training rows now, so their blanks are usual from here on. Only cells that are
    still blank are warned of."""
    warnings = [each for each in rows.warnings if each.code != "filled_missing"]
    warned = [name for each in rows.warnings if each not in warnings for name in each.columns]
    blank = np.zeros((rows.rows_sent, len(rows.schema.names)), bool)
    blank[rows.numbers] = np.isnan(rows.values.dense) & np.isin(rows.schema.names, warned)
    warnings += rows.schema.warn_of_filling(blank)
    groups = rows.group_names
    if held.grouped and (groups is None or not groups.named[rows.numbers].all()):
        detail = "Some added rows have no group, so each is a group of its own."
        warnings.append(Notice("ungrouped_rows", detail))
    return replace(
        rows, schema=rows.schema.having_seen(rows.values, before=True), warnings=warnings
    )
