"""From a request's query, form and body to checked options and typed rows."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin

import orjson

from engine import tables
from engine._compute.arrays import Ints
from engine.errors import InvalidData, InvalidOption, TooLarge, Unreadable
from engine.model.outcome import DataSummary
from engine.notices import Remedy
from engine.options import Limits, Options, parse
from engine.reports.drift import DriftOptions, grouped_rows
from engine.reports.preview import Preview
from engine.reports.scores import EvaluateOptions
from engine.reports.segments import Segmentation
from engine.stored import artifact
from engine.tables import Ids, parse_json
from engine.task import task_named
from engine.training.comparison import ComparisonRows
from engine.updates import Examples, RevisionOptions
from service.api.core.body import Body
from service.api.core.context import Context
from service.api.core.options import NewComparison, NewModel
from service.processes import ChildDied, call_in_child

ForRows = TypeVar("ForRows", bound=tables.FileOptions)
Revising = TypeVar("Revising", bound=RevisionOptions)
Result = TypeVar("Result")

_RUN_TOGETHER = re.compile(rb"[^\s{\[][^\0\r\n]{200,}")
_READ_IN_THREAD = 2**25  # bytes that are read sooner than the fork server starts
_NO_OPTIONS = tables.FileOptions()


async def read_off_loop(
    context: Context,
    reader: Callable[..., Result],
    body: Body,
    *args: Any,
    model: object = None,
) -> Result:
    """Call one of the readers below, out of the share of the `model` that the rows are for. Parsing
    holds the GIL, so a large body gets a process."""
    read: Callable[[], Result] = partial(reader, body, context.settings, *args)
    if body.is_large:
        context.fork_server.start()
        if context.fork_server.is_ready or body.size > _READ_IN_THREAD or body.may_expand:
            read = partial(call_in_child, read)
    try:
        return await context.compute(read, body.demand(model, reader))
    except (ChildDied, MemoryError):
        raise TooLarge("The server ran out of memory reading this body. Send less.") from None
    except InvalidData as error:
        if isinstance(body.content, bytes) and _RUN_TOGETHER.fullmatch(body.content):
            remedies = [*error.remedies, Remedy("With curl", step="send_line_breaks")]
            finding = f"{error.finding} The body is all one line."
            raise InvalidData(
                finding, values=error.values, remedies=remedies, **error.place
            ) from None
        raise


def read_training_rows(body: Body, limits: Limits, upload: Path) -> tuple[NewModel, DataSummary]:
    """Check a request to train, and only then store its rows."""
    table, options = _read(body, limits, NewModel)
    data = tables.interpret(table, options, limits)
    del table  # as large as the rows, of which checking takes another copy
    data.task.validate(data, options)
    artifact.write(upload, data=data)
    return options, DataSummary.of(data)


def read_preview(body: Body, limits: Limits) -> Preview:
    return Preview.of(*_read(body, limits, tables.TableOptions), limits)


def read_comparison_rows(
    body: Body, limits: Limits, upload: Path
) -> tuple[NewComparison, DataSummary]:
    table, options = _read(body, limits, NewComparison)
    rows = ComparisonRows.of(table, options, limits)
    artifact.write(upload, **vars(rows))
    return options, DataSummary.of(rows.data)


def read_examples(
    body: Body,
    limits: Limits,
    schema: type[Revising],
    columns: tables.Schema,
    classes: list[tables.Label],
) -> tuple[Revising, Examples | None]:
    table, options = _read(body, limits, schema, columns)
    if not table.rows:
        return options, None
    return options, task_named(columns.task).read_examples(table, options, limits, columns, classes)


def read_new_rows(
    body: Body, limits: Limits, schema: type[ForRows], columns: tables.Schema
) -> tuple[ForRows, tables.Rows]:
    table, options = _read(body, limits, schema, columns)
    return options, columns.read(table, options, skip_errors=vars(options).get("errors") == "skip")


def read_rows_to_compare(
    body: Body, limits: Limits, columns: tables.Schema
) -> tuple[tables.Rows, Ints | None]:
    return grouped_rows(*_read(body, limits, DriftOptions, columns), columns)


def read_plain_rows(body: Body, limits: Limits, columns: tables.Schema) -> tables.Rows | None:
    """The commonest body, a few plain rows and no options, for less than a thread would cost. Any
    other, or any fault, is left to `read_new_rows`."""
    if body.fields or not body.is_tiny or isinstance(body.content, Path):
        return None
    with suppress(orjson.JSONDecodeError):
        match orjson.loads(body.content):
            case {"X": [list() | str(), *_] as rows, **rest} | {
                "records": [dict(), *_] as rows,
                **rest,
            }:
                limits.enforce("max_predict_rows", len(rows))
                ids: Any = rest.pop("ids") if isinstance(rest.get("ids"), list) else None
                return None if rest else columns.read_plain(rows, ids)
    return None


def read_labelled_rows(
    body: Body, limits: Limits, columns: tables.Schema, classes: list[tables.Label]
) -> tuple[EvaluateOptions, tables.Dataset, Segmentation | None]:
    table, options = _read(body, limits, EvaluateOptions, columns)
    data = tables.interpret_as(table, options, limits, columns, classes)
    by = None if options.by is None else Segmentation.of(table, options, columns, options.by)
    return options, data, by


def _read(
    body: Body, limits: Limits, schema: type[ForRows], trained: tables.Schema | None = None
) -> tuple[tables.Table, ForRows]:
    given, layout, skip = _given(body, limits, schema)
    table, beside = tables.read(
        body.content, layout, limits, trained, rows_optional=schema.rows_optional, skip_errors=skip
    )
    if trained is not None:
        limits.enforce("max_predict_rows", table.rows)
    return table, _options(body, limits, schema, given, beside)


def read_in_pieces(
    body: Body, limits: Limits, schema: type[ForRows], columns: tables.Schema
) -> tuple[ForRows, Iterator[tables.Rows]]:
    """As `read_new_rows`, of any number."""
    given, layout, skip = _given(body, limits, schema)
    unlimited = limits.model_copy(update={"max_predict_rows": sys.maxsize})
    request = tables.Request(layout, unlimited, columns, skip_errors=skip)
    pieces = tables.read_in_pieces(body.content, request)
    first, beside = next(pieces)
    options = _options(body, limits, schema, given, beside)
    every = chain(iter([first]), (table for table, _ in pieces))
    skip = vars(options).get("errors") == "skip"
    return options, tables.typed_pieces(every, columns, options, skip_errors=skip)


def _given(
    body: Body, limits: Limits, schema: type[ForRows]
) -> tuple[dict[str, Any], tables.FileOptions, bool]:
    """The options outside the rows, those of them that are the file's, and whether to skip rows."""
    given = from_text(schema, body.fields, limits)
    of_the_file = {name: given[name] for name in given.keys() & tables.FileOptions.model_fields}
    skip = "errors" in schema.model_fields and given.get("errors") == "skip"
    return given, parse(tables.FileOptions, of_the_file), skip


def _options(
    body: Body, limits: Limits, schema: type[ForRows], given: dict[str, Any], beside: dict[str, Any]
) -> ForRows:
    given |= {name: value for name, value in beside.items() if value is not None}
    if body.pairs is not None:
        given["pairs"] = _marked_pairs(tables.read(body.pairs, _NO_OPTIONS, limits)[0])
    if "label" not in schema.model_fields:  # a training body may be sent again to predict
        given.pop("label", None)
    return parse(schema, given)


def _marked_pairs(table: tables.Table) -> list[dict[str, Any]]:
    keys = "a", "b", "same"
    if None in (places := table.find(keys)):
        raise InvalidData("The file of `pairs` needs the columns a, b and same.")
    columns = [Ids.of(table.columns[at or 0], "pairs", table.format) for at in places]
    return [
        {key: cells[row] for key, cells in zip(keys, columns, strict=True)}
        for row in range(table.rows)
    ]


def from_text(
    schema: type[Options], fields: Iterable[tuple[str, str]], limits: Limits
) -> dict[str, Any]:
    """In a query or a form, an object or a list is JSON text, and a list may be comma separated."""
    values: dict[str, Any] = {}
    for name, text in fields:
        field = schema.model_fields.get(name)
        kind = _container(field.annotation) if field else None
        opening = text.lstrip()[:1]
        if (
            kind is dict
            or (kind, opening) == (list, "[")
            or (name, opening) == ("class_weight", "{")
        ):
            try:
                values[name] = parse_json(text.encode(), limits)
            except Unreadable:
                raise InvalidOption(
                    f"Option `{name}` must be JSON text here.", option=name
                ) from None
        elif kind is list:
            items = [item.strip() for item in text.split(",") if item.strip()]
            values[name] = [*values.get(name, []), *items]
        else:
            values[name] = text
    return values


def _container(annotation: Any) -> Any:
    """`list` or `dict`, even for an option that may also be null."""
    choices = get_args(annotation)
    return get_origin(choices[0] if choices[1:] == (NoneType,) else annotation)
