"""What each column of a table of records is. One that has no other role is compared."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InvalidOption
from engine.linkage import is_source_heading, looks_like_source
from engine.tables import (
    NO_COLUMN,
    REASONS,
    ColumnName,
    Conventions,
    Table,
    TableOptions,
    as_strings,
    has_id_name,
    kind_of,
    named_by_caller,
    numbers_rows,
)


class Roles(NamedTuple):
    """Columns by their positions."""

    features: list[int]  # those that are compared, and the source
    ignored: dict[int, str]
    id: int | None
    entity: int | None
    source: int | None

    @classmethod
    def of(cls, conventions: Conventions, options: TableOptions, aside: dict[int, str]) -> "Roles":
        table = conventions.table
        ids = position_named(table, options.id_column, "id_column")
        entity = position_named(table, options.entity_column, "entity_column")
        source = position_named(table, options.source_column, "source_column")
        if source is not None and source in (ids, entity):
            raise InvalidOption(
                "`source_column` names a column that has another role.", option="source_column"
            )
        ignored = named_by_caller(table, options) | aside
        if entity is not None:
            ignored[entity] = "It is the `entity_column`."
        wanted = {source} | {
            table.position(name, option)
            for option in ("numeric", "text")
            for name in getattr(options, option)
        }
        free = [at for at in range(table.width) if at not in ignored and at not in wanted]
        indexes = [at for at in free if numbers_rows(conventions, at)]
        ignored |= dict.fromkeys(indexes, REASONS["index"])
        may_have_ids = not (table.features_only or "ids" in table.beside)
        if options.id_column is None and may_have_ids:
            ids = _found_id(conventions, options, free, indexes)
            ignored |= {} if ids is None else {ids: "It names the rows."}
        features = [at for at in range(table.width) if at not in ignored or at == source]
        return cls(
            features, {at: ignored[at] for at in ignored.keys() - {source}}, ids, entity, source
        )


def holds_only_numbers(conventions: Conventions, options: TableOptions) -> bool:
    table = conventions.table
    if options.text or options.categorical:
        return False
    if isinstance(table.columns, np.ndarray):
        return True
    kinds = (kind_of(conventions, at) for at in Roles.of(conventions, options, {}).features)
    return all(kind in ("number", "boolean", "empty") for kind in kinds)


def found_source(table: Table, columns: dict[int, pa.LargeStringArray]) -> int | None:
    for at, cells in columns.items():
        if is_source_heading(table.name(at)) and count_filled(cells) == len(cells):
            codes = cells.dictionary_encode().indices.to_numpy().astype(np.int64)
            others = [column for other, column in columns.items() if other != at]
            if looks_like_source(codes, others):
                return at
    return None


def refuse_labels(table: Table, label: ColumnName | None, group_column: ColumnName | None) -> None:
    if label is not None or "y" in table.beside:
        raise InvalidOption(
            "Matching takes no `label` or `y`. Give what is known in `entity_column` or `pairs`.",
            option="label",
        )
    if group_column not in (None, NO_COLUMN) or "groups" in table.beside:
        raise InvalidOption("Matching takes no `group_column` or `groups`.", option="group_column")


def position_named(table: Table, name: ColumnName | None, option: str) -> int | None:
    return None if name is None or name == NO_COLUMN else table.position(name, option)


def count_filled(cells: pa.LargeStringArray) -> int:
    return pc.not_equal(cells, "").true_count


def _found_id(
    conventions: Conventions, options: TableOptions, free: list[int], indexes: list[int]
) -> int | None:
    """`id`; or else a column whose values all differ, and which is named like an id or is what the
    pairs name. An id-like column with repeats, such as a model number, is evidence."""
    table = conventions.table
    if table.names is not None and (named := table.find(["id"])[0]) in free:
        return named
    first = options.pairs[0].a if options.pairs else None
    for at in (at for at in free if at not in indexes):
        if has_id_name(table, at) or isinstance(first, str):
            cells = as_strings(table.columns[at], conventions.missing)
            is_named = has_id_name(table, at) or pc.equal(cells, first).true_count
            if is_named and count_filled(cells) == len(cells.unique()) == table.rows:
                return at
    return next(iter(indexes), None)
