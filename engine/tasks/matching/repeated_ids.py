"""Ids that repeat, as where each source numbers its own records."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InvalidData
from engine.notices import Notice, Remedy
from engine.tables import (
    Ids,
    Schema,
    Table,
    TableOptions,
    as_strings,
)
from engine.updates import RevisionOptions
from engine.updates.examples import id_position


def repeat(ids: Ids) -> bool:
    return np.bincount(ids.codes()).max() > 1


def told_apart(
    table: Table, schema: Schema, ids: pa.LargeStringArray, options: TableOptions
) -> tuple[Ids | None, Schema, Notice]:
    """Ids that repeat cannot name rows as they are. The column is carried, so `fields` gives it."""
    column = schema.id_column
    schema = replace(schema, carried=[*schema.carried, *filter(None, [column])])
    if schema.source_column is not None:
        sources = table.columns[table.position(schema.source_column, "source_column")]
        qualified = _qualified(as_strings(sources, []), ids)
        if not repeat(names := Ids.of(qualified)):
            finding = (
                "The sources share some ids, so each row goes by its source and its id together, "
                f"as in {qualified.drop_null()[0].as_py()[:100]!r}."
            )
            warning = Notice.of("repeated_ids", finding, [column] if column else [])
            return names, replace(schema, ids_by_source=True), warning
    remedies = [Remedy("If each source has ids of its own", "source_column")]
    if column is None or options.id_column is not None:
        raise InvalidData("Some rows share an id.", remedies=remedies, option="id_column")
    finding = f"Some rows share a value of {column!r}, so the rows go by their numbers instead."
    remedies.append(Remedy("If it is evidence, to compare it", "text", [column]))
    warning = Notice.of("repeated_ids", finding, [column], remedies=remedies)
    return None, replace(schema, id_column=None), warning


def with_qualified_ids(
    table: Table, options: RevisionOptions, schema: Schema
) -> tuple[Table, RevisionOptions]:
    at, (source,) = id_position(table, options, schema), table.find([str(schema.source_column)])
    ids = table.beside.get("ids") if at is None else table.columns[at]
    if ids is None:
        return table, options
    sources = as_strings([None] * table.rows if source is None else table.columns[source], [])
    names = []
    for row, (own, name) in enumerate(
        zip(sources.to_pylist(), as_strings(ids, []).to_pylist(), strict=True)
    ):
        if name and not own and ":" not in name:
            finding = "the sources share some ids, so a record with an id needs its source too."
            raise InvalidData(finding, row=row, column=schema.source_column)
        is_qualified = not (own and name) or name.startswith(f"{own}:")
        names.append(name if is_qualified else f"{own}:{name}")
    table = replace(table, beside={**table.beside, "ids": names})
    return table, options.model_copy(update={"id_column": None})


def _qualified(sources: pa.LargeStringArray, ids: pa.LargeStringArray) -> pa.ChunkedArray:
    joined = pc.binary_join_element_wise(sources, ids, pa.scalar(":", ids.type))
    joined = pc.if_else(pc.equal(sources, ""), ids, joined)
    return pa.chunked_array([pc.if_else(pc.equal(ids, ""), None, joined).cast(pa.string())])
