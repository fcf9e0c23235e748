"""Describing routes in the OpenAPI file. They read their own bodies, so FastAPI cannot."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from engine.options import Options
from service.keys import Scope

SVG = {"image/svg+xml": {"schema": {"type": "string"}}}
OF_A_MODEL = (404, 409, 422, 500)  # the errors of every route that loads one
TEXT = {"text/plain": {"schema": {"type": "string"}}}
CSV = {"text/csv": {"schema": {"type": "string"}}}
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

_CELL = {"type": ["number", "string", "boolean", "null"]}
_VECTOR = {"type": "array", "items": {"type": "number"}}
_ROWS = {
    "X": {
        "description": "One list of features per row, or one text. null is a missing value.",
        "type": "array",
        "items": {"anyOf": [{"type": "array", "items": _CELL}, {"type": "string"}]},
    },
    "y": {"description": "One label per row.", "type": "array", "items": _CELL},
    "groups": {"description": "One group per row.", "type": "array", "items": _CELL},
    "ids": {"description": "One id per row.", "type": "array", "items": _CELL},
    "feature_names": {
        "description": "One name per column of `X`.",
        "type": "array",
        "items": {"type": "string"},
    },
    "records": {
        "description": "One object per row, in place of `X`. A list is a vector of features.",
        "type": "array",
        "items": {
            "type": "object",
            "additionalProperties": {"anyOf": [*({"type": t} for t in _CELL["type"]), _VECTOR]},
        },
        "examples": [[{"length": 1.4, "width": 0.2, "species": "setosa"}]],
    },
}
_FILE = {"type": "string", "format": "binary"}


def operation(
    name: str,
    scope: Scope,
    *,
    options: type[Options] | None = None,
    rows: dict[str, Any] | None = None,
    body: dict[str, Any] | None = None,
    headers: Sequence[dict[str, Any]] = (),
    content: dict[str, Any] | None = None,
    answer_headers: Sequence[str] = (),
    errors: tuple[int, ...] = (),
) -> dict[str, Any]:
    """A route decorator's arguments. `scope` is what its key must have. `rows` is an example body,
    for a route that takes rows. `body` describes any other, and `content` an answer that is not
    JSON. `service.api.openapi` adds what routes share, such as the form of each error."""
    properties = inlined_schema(options)["properties"] if options else {}
    parameters = [*(_parameter(*item) for item in properties.items()), *headers]
    extra: dict[str, Any] = {"parameters": parameters, "x-scope": scope}
    statuses = {*errors, 403, 503, *([422] if options or body else [])}
    if scope != "public":
        statuses.add(401)
        extra["security"] = [{"key": []}, {}]  # none is needed where none is set
    if rows is not None or body is not None:
        statuses |= {400, 408, 413}
        described = {"content": body} if rows is None else _rows_body(name, properties, rows)
        extra["requestBody"] = {"required": True} | described
    responses: dict[int, dict[str, Any]] = {status: {} for status in sorted(statuses)}
    if content is not None:
        responses[200] = {"content": content}
    if answer_headers:
        named = {each: {"$ref": f"#/components/headers/{each}"} for each in answer_headers}
        responses.setdefault(200, {})["headers"] = named
    return {"operation_id": name, "responses": responses, "openapi_extra": extra}


def job_operation(
    name: str, view: type[BaseModel], options: type[Options], rows: dict[str, Any]
) -> dict[str, Any]:
    """For a route that starts a job."""
    once = header("Idempotency-Key", "A repeated request with the same key gets the first's job.")
    errors = (404, 409, 429)
    described = operation(name, "write", options=options, rows=rows, headers=[once], errors=errors)
    described["responses"][201] = {"model": view, "description": "Ready within `wait`."}
    accepted = {"status_code": 202, "response_description": "Queued, or still running."}
    return described | accepted | {"response_model": view}


def header(name: str, description: str) -> dict[str, Any]:
    return {"name": name, "in": "header", "description": description, "schema": {"type": "string"}}


def json_body(model: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": inlined_schema(model), "example": example}}


def inlined_schema(model: type[BaseModel]) -> dict[str, Any]:
    """With nested schemas written in place."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(definitions[node["$ref"].rpartition("/")[2]])
        return {key: inlined(value) for key, value in node.items()}

    return inlined(schema)


def _parameter(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """An option as it goes in a query, where there is no null and an object is JSON text."""
    schema = dict(schema)
    parameter = {"name": name, "in": "query", "description": schema.pop("description", "")}
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null"]
    schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
    items = choices[0].get("items", {})
    if any(each.get("type") == "object" for each in (choices[0], *items.get("anyOf", [items]))):
        return parameter | {"content": {"application/json": {"schema": schema}}}
    return parameter | {"schema": schema}


def _rows_body(name: str, options: dict[str, Any], example: dict[str, Any]) -> dict[str, Any]:
    title = name[0].upper() + name[1:]
    document = {"title": f"{title}Request", "type": "object", "properties": _ROWS | options}
    form = {"title": f"{title}Form", "type": "object", "properties": {"file": _FILE} | options}
    return {
        "description": "JSON, a file as the body, or a form with the file in the part `file`.",
        "content": {
            "application/json": {
                "schema": document | {"additionalProperties": False},
                "example": example,
            },
            "text/csv": CSV["text/csv"] | {"example": _as_csv(example)},
            **BINARY,
            "multipart/form-data": {"schema": form | {"required": ["file"]}},
        },
    }


def _as_csv(example: dict[str, Any]) -> str:
    columns = {f"x{at}": cells for at, cells in enumerate(zip(*example["X"], strict=True))}
    columns |= {"label": example["y"]} if "y" in example else {}
    lines = columns, *zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
