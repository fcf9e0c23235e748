"""Reading records, whose cells stay the text that was sent."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from engine.errors import InvalidData, InvalidOption
from engine.notices import Remedy
from engine.options import Limits
from engine.tables import (
    REASONS,
    Conventions,
    Dataset,
    Format,
    Ids,
    Ignored,
    Rows,
    Schema,
    Table,
    TableOptions,
    as_strings,
    dataset_of,
    feature_of,
)
from engine.tasks.matching.repeated_ids import repeat, told_apart, with_qualified_ids
from engine.tasks.matching.roles import (
    Roles,
    count_filled,
    found_source,
    position_named,
    refuse_labels,
)
from engine.tasks.matching.target import Entities
from engine.updates import Examples, RevisionOptions

_MOST_COLUMNS = 200  # a pair's reasons cost the square of this
_LABEL = "entity"  # under which `fields` gives a row's entity id


def read_records(
    conventions: Conventions, options: TableOptions, limits: Limits, aside: dict[int, str]
) -> Dataset:
    table, roles = conventions.table, Roles.of(conventions, options, aside)
    if len(roles.features) > _MOST_COLUMNS:
        raise InvalidData(
            f"Matching compares at most {_MOST_COLUMNS} columns, and this has "
            f"{len(roles.features):,}.",
            remedies=[
                Remedy("To leave some out", "ignore"),
                Remedy("To learn a metric from marked pairs of vectors", "task", "pairs"),
            ],
        )
    limits.enforce("max_features", len(roles.features))
    if not roles.features:
        raise _nothing_to_compare(table, roles.ignored)
    schema = Schema(
        features=[feature_of(conventions, at, "string") for at in roles.features],
        ignored=[],
        named=table.names is not None,
        width=table.width,
        label=_LABEL,
        label_position=None,
        id_column=None if roles.id is None else table.name(roles.id),
        group_column=None,
        format=replace(table.format, missing_values=options.missing_values),
        task="matching",
        carried=[table.name(table.position(name, "carry")) for name in options.carry],
    )
    values = schema.convert(conventions, roles.features)
    columns = {at: values.strings(place).to_arrow() for place, at in enumerate(roles.features)}
    empty = [at for at, cells in columns.items() if at != roles.source and not count_filled(cells)]
    columns = {at: cells for at, cells in columns.items() if at not in empty}
    source = roles.source if options.source_column is not None else found_source(table, columns)
    reasons = roles.ignored | dict.fromkeys(empty, REASONS["empty"])
    ignored = [Ignored(table.name(at), reason) for at, reason in sorted(reasons.items())]
    if not columns.keys() - {source}:
        raise _nothing_to_compare(table, reasons)

    features = [
        feature_of(conventions, source, "category") if each.position == source else each
        for each in schema.features
        if each.position in columns
    ]
    schema = replace(schema, features=features, ignored=ignored)
    warnings = list(table.warnings)
    if source is not None:
        found = ["source_column"] * (roles.source is None)
        schema = replace(schema, source_column=table.name(source), found=found)
    if empty or source is not None:
        values = schema.convert(conventions, list(columns))
    ids = table.beside.get("ids", None if roles.id is None else table.columns[roles.id])
    names = None if ids is None else Ids.of(ids, "id", table.format)
    if ids is not None and names is not None and repeat(names):
        names, schema, warning = told_apart(table, schema, as_strings(ids, []), options)
        warnings.append(warning)
    data = dataset_of(
        table, schema, Rows(values, names, warnings), Entities.unknown(table.rows), None
    )
    return _with_known_entities(data, conventions, roles.entity)


def read_examples(
    table: Table, options: RevisionOptions, limits: Limits, schema: Schema
) -> Examples:
    """A record may lack any column. One that replaces another takes over its entity."""
    refuse_labels(table, options.label, options.group_column)
    entity = _entity_position(table, options, schema)
    if entity is not None and schema.entity_column is None:
        schema = _with_entity_column(schema, table.name(entity))
    if schema.ids_by_source:
        table, options = with_qualified_ids(table, options, schema)
    unlabelled = replace(table, beside={**table.beside, "y": [None] * table.rows})
    examples = Examples.read(unlabelled, options, limits, schema, [])
    conventions = Conventions(table, options, schema.format)
    rows, omitted = _with_known_entities(examples.rows, conventions, entity), dict(examples.omitted)
    if entity is not None:
        nobody = np.zeros(table.rows, bool)
        omitted[str(schema.entity_column)] = table.omitted.get(table.name(entity), nobody)
    return Examples(rows, omitted, omitted_labels=np.ones(table.rows, bool), lacking=[])


def _nothing_to_compare(table: Table, reasons: dict[int, str]) -> InvalidData:
    why = "".join(f" {table.name(at)!r}: {reasons[at]}" for at in sorted(reasons)[:5])
    return InvalidData(f"There is no column to compare the records by.{why}")


def _entity_position(table: Table, options: RevisionOptions, schema: Schema) -> int | None:
    if options.entity_column is not None:
        at = position_named(table, options.entity_column, "entity_column")
        if at is not None and at in table.find(schema.names):
            raise InvalidOption(
                "`entity_column` names a column that the model compares.", option="entity_column"
            )
        return at
    (at,) = table.find([schema.entity_column or _LABEL])
    if at is None or schema.entity_column is not None:
        return at
    if at not in table.find([*schema.names, *(each.name for each in schema.ignored)]):
        raise InvalidData(
            f"The rows have a column {table.name(at)!r}, but the model has no entity column.",
            remedies=[
                Remedy("If it has your own names for entities", "entity_column", table.name(at)),
                Remedy("To put a record in one of the model's entities", "pairs"),
            ],
        )
    return None


def _with_entity_column(schema: Schema, name: str) -> Schema:
    ignored = [each for each in schema.ignored if each.name != name]
    ignored.append(Ignored(name, "It is the `entity_column`."))
    carried = [*dict.fromkeys([*schema.carried, name])]
    return replace(schema, entity_column=name, ignored=ignored, carried=carried)


def _with_known_entities(data: Dataset, conventions: Conventions, at: int | None) -> Dataset:
    """They are a carried column in which a missing word is blank, and 7.0 is 7."""
    if at is None:
        return data
    table, schema = conventions.table, data.schema
    if schema.entity_column is None:
        schema = _with_entity_column(schema, table.name(at))
    cells = pa.chunked_array([as_strings(table.columns[at], conventions.missing).cast(pa.string())])
    known = {str(schema.entity_column): Ids.of(cells, "entity", Format("csv"))}
    return replace(data, schema=schema, cells=data.cells | known)
