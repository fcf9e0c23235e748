"""From a table of cells to labelled rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from engine._compute.arrays import Bools
from engine.errors import InvalidData, InvalidOption
from engine.notices import Notice, Remedy, api_detail, on_lines
from engine.options import Limits
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import as_text, cleaned
from engine.tables.cells.ids import Ids
from engine.tables.cells.lines import Lines
from engine.tables.cells.scalars import Label
from engine.tables.cells.table import Table, listed
from engine.tables.columns.feature import encoded_width
from engine.tables.columns.fields import sent_cells
from engine.tables.columns.roles import REASONS, USES, default_label, feature_of, infer
from engine.tables.columns.schema import Ignored, Rows, Schema
from engine.tables.dataset import Dataset
from engine.tables.labels.column import LabelColumn
from engine.tables.labels.target import Target
from engine.tables.options import NO_COLUMN, LabelOptions, TableOptions
from engine.tables.structure.subjects import find_subject, subject_names
from engine.tables.structure.time import with_time_column
from engine.task import Task, all_tasks, task_named
from engine.text.text_model import source_of

_LIKELY_IGNORED = 10  # columns: the label, ids and notes
_BESIDE = {"group_column": "groups", "id_column": "ids"}


def interpret(
    table: Table, options: TableOptions, limits: Limits, set_aside: dict[int, str] | None = None
) -> Dataset:
    """Find the label, the ids and the features, and check that they can be learned from.
    `set_aside` gives the reason for each column that is already known to be none of them."""
    if not table.rows:
        raise InvalidData("There are no rows to train on.")
    limits.enforce("max_training_rows", table.rows)
    conventions = Conventions(table, options)
    with table.naming_lines():
        task = next(task for task in all_tasks() if task.takes_table(conventions, options))
        data = task.read(conventions, options, limits, set_aside or {})
    return replace(data, warnings=on_lines(data.warnings, table.line_of))


def read_features(
    task: Task,
    conventions: Conventions,
    options: TableOptions,
    limits: Limits,
    set_aside: dict[int, str],
) -> Dataset:
    """For a task that learns a metric, which needs each column's type."""
    table = conventions.table
    data = _interpreted(task, conventions, options, limits, set_aside)
    if "predictions" not in data.task.offers:
        return data
    data = with_time_column(data, table, options)
    may_find = options.group_column is None and not data.grouped
    subject = find_subject(conventions, data, options) if may_find else None
    if subject is None:
        return data
    name, features = table.name(subject.position), data.schema.names
    is_spare = name in features and len(features) > 1 and not table.features_only
    # As the rows' id, it would let a subject's next row replace all of its earlier ones.
    if name == data.schema.id_column or (subject.is_certain and is_spare):
        set_aside = set_aside | {subject.position: "It names the subject of several rows."}
        data = _interpreted(task, Conventions(table, options), options, limits, set_aside)
        data = with_time_column(data, table, options)
    names = subject_names(conventions, subject.position)
    schema = replace(data.schema, group_column=name, found=[*data.schema.found, "group_column"])
    return replace(data, schema=schema, group_names=names, groups=names.codes()[data.numbers])


def _interpreted(
    task: Task,
    conventions: Conventions,
    options: TableOptions,
    limits: Limits,
    set_aside: dict[int, str],
) -> Dataset:
    table = conventions.table
    schema, id_position = _schema(conventions, options, limits, set_aside, task)

    named = table.beside.get("ids", None if id_position is None else table.columns[id_position])
    ids = None if named is None else Ids.of(named, "id", table.format)
    is_named = options.label is not None
    label = LabelColumn(conventions, schema, schema.label_position, is_named=is_named)
    task = task.for_label(label, options)
    target = task.read_target(label, ids, options, limits)

    values = schema.convert(conventions, [feature.position for feature in schema.features])
    schema = replace(schema.having_seen(values), format=conventions.format)
    schema = replace(schema, task=task.name, quantity=label.quantity)
    warnings = [*table.warnings, *_words_taken_as_missing(conventions, schema, options)]
    warnings += conventions.warnings
    rows = Rows(values, ids, warnings)
    groups = group_names(table, group_position(table, options, schema))
    data = labelled(dataset_of(table, schema, rows, target, groups))
    if data.grouped and np.ptp(data.groups) == 0:
        raise InvalidData("All rows are in one group, so none could be scored. Give two or more.")
    return data


def interpret_as(
    table: Table, options: LabelOptions, limits: Limits, schema: Schema, known: list[Label]
) -> Dataset:
    """Labelled rows, to score a model that is already trained. New labels follow the `known`."""
    if not table.rows:
        raise InvalidData("There are no rows to score.")
    position = None if "y" in table.beside else schema.find_label(table, options.label)
    target = later_target(table, options, schema, position, known, limits)
    # Left in, the label could be taken for a feature of rows that are matched by position.
    rows = schema.read(table.without(position), options)
    if new := target.labels[len(known) :]:
        detail = f"The model has never seen {len(new)} of these labels, such as {new[0]!r}."
        rows.warnings.append(Notice("unknown_label", detail, [schema.label]))
    groups = later_groups(table, options, schema)
    return labelled(dataset_of(table, schema, rows, target, groups))


def later_target(
    table: Table,
    options: LabelOptions,
    schema: Schema,
    position: int | None,
    known: list[Label],
    limits: Limits,
) -> Target:
    """From the column at `position`, or from beside the rows, as the model's task reads it."""
    label = LabelColumn(Conventions(table, options, schema.format), schema, position, is_named=True)
    return task_named(schema.task).read_later_target(label, known, limits)


def later_groups(
    table: Table, options: LabelOptions, schema: Schema, omitted: Bools | bool = False
) -> Ids | None:
    """Of rows that are sent to a trained model."""
    position = group_position(table, options, schema)
    if schema.has_found_groups and position is not None:
        return subject_names(Conventions(table, options, schema.format), position)
    return group_names(table, position, omitted | schema.has_found_groups)


def position_of(option: str, table: Table, options: LabelOptions) -> int | None:
    """Of the column that an option names, whose values might have come beside the rows instead."""
    if (name := getattr(options, option)) in (None, NO_COLUMN):
        return None
    if (key := _BESIDE[option]) in table.beside:
        raise InvalidOption(f"Give `{key}` or `{option}`, not both.", option=option)
    return table.position(name, option)


def group_position(table: Table, options: LabelOptions, schema: Schema) -> int | None:
    """Of the column that the options name, or else of the one that training had."""
    if options.group_column is not None:
        return position_of("group_column", table, options)
    return table.find([schema.group_column])[0] if schema.group_column and table.names else None


def _schema(
    conventions: Conventions,
    options: TableOptions,
    limits: Limits,
    set_aside: dict[int, str],
    task: Task,
) -> tuple[Schema, int | None]:
    """Each column's role, and the position of the ids."""
    table = conventions.table
    ignored = named_by_caller(table, options) | set_aside
    free = [at for at in range(table.width) if at not in ignored]
    limits.enforce("max_features", len(free) - _LIKELY_IGNORED)  # before a look at each column
    label = _label_position(conventions, options, free) if "predictions" in task.offers else None

    kinds = {table.position(name, "numeric"): "number" for name in options.numeric}
    kinds |= {table.position(name, "categorical"): "category" for name in options.categorical}
    kinds |= {table.position(name, "text"): "text" for name in options.text}
    source_of(options.text_model)  # refuses one that is not allowed
    used, guessed = {}, {}
    for at in (at for at in free if at != label):
        if (kind := kinds.get(at) or infer(conventions, at)) in REASONS:
            ignored[at], guessed[at] = REASONS[kind], kind
        else:
            used[at] = kind
    limits.enforce("max_features", len(used))
    features = [feature_of(conventions, at, kind) for at, kind in used.items()]
    reasons = [
        _left_out(table.name(at), guessed[at]) if at in guessed else Ignored(table.name(at), reason)
        for at, reason in sorted(ignored.items())
    ]
    if not features:
        why = "".join(f" {each.name!r}: {each.reason}" for each in reasons[:5])
        raise InvalidData(f"There are no feature columns beside the label.{why}")
    limits.enforce("max_features", encoded_width(features))

    likely = (
        at for wanted in ("id", "frame index", "index") for at in guessed if guessed[at] == wanted
    )
    named, grouping = options.id_column, position_of("group_column", table, options)
    ids = next(likely, None) if named is None else table.position(named, "id_column")
    return Schema(
        features=features,
        ignored=reasons,
        named=table.names is not None,
        width=table.width,
        label=str(options.label or "y") if label is None else table.name(label),
        label_position=label,
        id_column=None if ids is None else table.name(ids),
        group_column=None if grouping is None else table.name(grouping),
        format=table.format,
        task=task.name,
        carried=[table.name(table.position(name, "carry")) for name in options.carry],
    ), ids


def _left_out(column: str, kind: str) -> Ignored:
    finding = REASONS[kind]
    remedies = [Remedy("To use it", option, [column]) for option in USES[kind]]
    reason = api_detail(finding, {}, remedies)
    return Ignored(name=column, reason=reason, finding=finding, remedies=remedies)


def named_by_caller(table: Table, options: TableOptions) -> dict[int, str]:
    reasons = {
        table.position(name, "ignore"): "It is named in `ignore`." for name in options.ignore
    }
    reasons |= {table.position(name, "carry"): "It is named in `carry`." for name in options.carry}
    for option in _BESIDE:
        if (at := position_of(option, table, options)) is not None:
            reasons[at] = f"It is the `{option}`."
    return reasons


def _label_position(conventions: Conventions, options: TableOptions, free: list[int]) -> int | None:
    """None where the labels came beside the rows."""
    table, wanted = conventions.table, options.label
    if "y" in table.beside:
        if wanted is not None and table.names and table.find([str(wanted)]) != [None]:
            raise InvalidOption(
                "`label` names a column, and `y` gives labels too. Send only one.", option="label"
            )
        return None
    if wanted is None:
        if table.features_only:
            raise InvalidData("X has no labels. Send `y` beside it, with one label per row.")
        texts = {table.position(name, "text") for name in options.text}
        earlier = list(free)  # a message may come after its intent
        while len(earlier) > 1 and (
            earlier[-1] in texts or _holds_messages(conventions, earlier[-1])
        ):
            earlier.pop()
        return default_label(table, earlier)
    if (position := table.position(wanted, "label")) not in free:
        raise InvalidOption(
            "`label` names a column that another option sets aside.", option="label"
        )
    return position


def _holds_messages(conventions: Conventions, position: int) -> bool:
    if infer(conventions, position) != "text":
        return False
    return len(conventions.categories(position).dictionary) > conventions.table.rows / 2


def dataset_of(
    table: Table, schema: Schema, rows: Rows, target: Target, groups: Ids | None
) -> Dataset:
    """Every row of the table, even one with no label."""
    numbers = np.arange(table.rows)
    return Dataset(
        schema=schema,
        values=rows.values,
        target=target,
        groups=numbers if groups is None else groups.codes(),
        numbers=numbers,
        rows_sent=table.rows,
        ids=rows.ids,
        group_names=groups,
        warnings=rows.warnings,
        lines=Lines.of(table.lines),
        cells=sent_cells(table, schema),
    )


def labelled(data: Dataset) -> Dataset:
    """Without the rows that have no label."""
    unlabelled, label = data.target.missing, data.schema.label
    if unlabelled.all():
        raise InvalidData(f"No row has a value for the label {label!r}.")
    if left_out := unlabelled.sum():
        notice = Notice.of(
            "missing_label",
            f"Rows with no label were left out: {left_out:,}.",
            [label],
            remedies=[
                Remedy("If NA or None is a label, and other words mean missing", "missing_values")
            ],
            count=int(left_out),
            first_row=int(unlabelled.argmax()),
        )
        data = replace(data, warnings=[*data.warnings, notice])
    return data.take(np.flatnonzero(~unlabelled))


def group_names(table: Table, position: int | None, omitted: Bools | bool = False) -> Ids | None:
    """From the column at `position`, or from beside the rows. Only `omitted` ones may be blank."""
    cells = table.beside.get("groups") if position is None else table.columns[position]
    if cells is None:
        return None
    names = Ids.of(cells, "groups", table.format)
    if len(blank := np.flatnonzero(~(names.named | omitted))):
        raise InvalidData(
            "Every row needs a group, and some have none.",
            values={"first_row": int(blank[0])},
            row=int(blank[0]),
            option="group_column",
        )
    return names


def _words_taken_as_missing(
    conventions: Conventions, schema: Schema, options: TableOptions
) -> Iterator[Notice]:
    """NA may be Namibia, and None a severity."""
    for feature in (each for each in schema.features if each.placeholders):
        placeholders = listed([*map(repr, feature.placeholders)])
        finding = f"In column {feature.name!r}, {placeholders} was read as a missing value."
        remedy = Remedy("To read the column as categories", "categorical", [feature.name])
        yield Notice.of("missing_word", finding, [feature.name], remedies=[remedy])
    for feature in schema.features if options.missing_values is None else ():
        if feature.type == "category":
            cells = pc.unique(cleaned(as_text(conventions.table.columns[feature.position]), []))
            if words := sorted({*cells.to_pylist()} & {*conventions.missing} - {"?"}):
                finding = f"In column {feature.name!r}, {words[0]!r} was read as a missing value."
                remedies = [
                    Remedy("If it is a category, and other words mean missing", "missing_values"),
                    Remedy("If no word does", "missing_values", []),
                ]
                yield Notice.of("missing_word", finding, [feature.name], remedies=remedies)
