"""Rows that are sent to a trained model, for it to keep.

A row whose id the model knows replaces the old row, and need only bring the columns that change.
One that was predicted earlier, and logged, need only bring its label.
"""

import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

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
    Record,
    Schema,
    Table,
    dataset_of,
    filled_missing,
    fold,
    from_records,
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


class Completed(NamedTuple):
    rows: Dataset
    unknown: list[Label]  # the ids of those that were left out, for want of their cells


@dataclass(frozen=True, eq=False)
class Examples:
    """As they were read. `completed` makes them fit to add."""

    rows: Dataset  # new classes and categories follow the known ones
    omitted: dict[str, Bools]  # for each feature and carried column, the rows that leave it out
    omitted_labels: Bools
    lacking: list[str]  # the columns without which a new row is refused
    logged: "Examples | None" = None  # some of the same ids, as they were when they were predicted

    @classmethod
    def read(
        cls, table: Table, options: KeptOptions, limits: Limits, schema: Schema, known: list[Label]
    ) -> Self:
        task_named(schema.task).require("examples", "An added row")
        ids, groups = id_position(table, options, schema), group_position(table, options, schema)
        if ids is not None:
            table = replace(table, beside={**table.beside, "ids": table.columns[ids]})
        absent = _absent_features(table.without(ids), schema) if "ids" in table.beside else []
        everywhere = dict.fromkeys(absent, np.ones(table.rows, bool))
        table = replace(table, omitted={**table.omitted, **everywhere})
        # A record may leave out some columns even of a new row, as it may in a prediction.
        lacking = [] if table.of_records and absent != schema.names else absent
        strangers = schema.unknown_columns(table.without(ids, groups)) if schema.named else []
        if absent == schema.names and not schema.named:  # no position is left for a feature
            strangers = schema.unknown_columns(table.without(ids, groups))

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

    @property
    def labelled_ids(self) -> list[Label]:
        numbers = np.flatnonzero(~self.rows.target.missing).tolist()
        return [name for name in map(self.rows.id_of, numbers) if name is not None]

    def with_logged(self, ids: list[Label], records: list[Record], limits: Limits) -> Self:
        """A record that these columns cannot read, as another model's may be, is passed over."""
        schema, known = self.rows.schema, self.rows.target.labels
        if not (kept := schema.readable(_table(schema, records))):
            return self
        table = _table(schema, [records[at] for at in kept])
        table = table.with_beside(ids=[ids[at] for at in kept], y=[None] * len(kept))
        logged = Examples.read(table, KeptOptions(), limits, schema, known)
        return replace(self, rows=replace(self.rows, schema=logged.rows.schema), logged=logged)

    def completed(self, held: Dataset, *, skip_unknown: bool = False) -> Completed:
        """With each cell that was left out taken from the last row before it that has its id: here,
        in the log or among the `held` rows. Of the rows here that share an id, the last stands."""
        earlier = held.take(sharing_ids(held, self.rows))
        if self.logged is not None:
            logged = self.logged._filled_from(earlier)
            earlier = edited(earlier, sharing_ids(earlier, logged), logged)
        unknown = self._unknown(earlier)
        ids = [name for name in map(self.rows.id_of, unknown) if name is not None]
        if len(unknown) and not (skip_unknown and len(ids) == len(unknown)):
            raise self._needs_every_column(int(unknown[0]))
        rows = self._filled_from(earlier).among(unknown, invert=True)
        rows = _last_of_each_id(labelled(rows)) if len(rows) else rows
        return Completed(_as_kept(rows, held), unknown=list(dict.fromkeys(ids)))

    def _unknown(self, earlier: Dataset) -> Ints:
        """The rows that rely on an earlier one of their id, and have none."""
        rows, names = self.rows, self.rows.schema.names
        is_bare = np.full(len(rows), rows.ids is not None and self.omitted.keys() >= {*names})
        for name in names if is_bare.any() else ():
            is_bare &= self.omitted[name]
        is_unknown = is_bare | bool(self.lacking)
        is_unknown[sharing_ids(rows, earlier)] = False
        previous = _previous_of_same_id(rows)
        for row in np.flatnonzero(is_unknown & (previous >= 0)):
            is_unknown[row] = is_unknown[previous[row]]
        return np.flatnonzero(is_unknown)

    def _needs_every_column(self, row: int) -> InvalidData:
        lacking, name = self.lacking or self.rows.schema.names, self.rows.id_of(row)
        cause, advice = "there is no id", ""
        if name is not None:
            cause = f"neither the model nor a log has the id {reprlib.repr(name)}"
            if len(lacking) == len(self.rows.schema.names):  # so it is a late outcome
                advice = (
                    " An alias logs the rows that it answers only if it has `log_days`."
                    " Set `errors=skip` to pass over unknown ids."
                )
        names = listed([*map(repr, lacking)])
        message = f"{cause}, so the row needs every column. It lacks {names}.{advice}"
        return InvalidData(message, row=row, column=lacking[0])

    def _filled_from(self, replaced: Dataset) -> Dataset:
        rows = self.rows
        both = edited(replaced, rows.numbers[:0], rows)
        previous = _previous_of_same_id(both)[len(replaced) :]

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
        return replace(rows, values=values, cells=cells, target=target, group_names=groups)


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
    has_room = table.width > ("y" not in table.beside)  # for more than a label
    return absent if schema.named or len(absent) < len(schema.names) or not has_room else []


def _table(schema: Schema, records: list[Record]) -> Table:
    """Of the columns that the model keeps."""
    names = {*map(fold, [*schema.names, *schema.carried, schema.group_column or ""])}
    table = from_records(records)
    return table.without(*(at for at in range(table.width) if fold(table.name(at)) not in names))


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
    warnings += filled_missing(rows.schema.features, blank)
    groups = rows.group_names
    if held.grouped and (groups is None or not groups.named[rows.numbers].all()):
        detail = "Some added rows have no group, so each is a group of its own."
        warnings.append(Notice("ungrouped_rows", detail))
    schema = rows.schema.having_seen(rows.values, before=True) if len(rows) else rows.schema
    return replace(rows, schema=schema, warnings=warnings)
