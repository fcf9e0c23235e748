"""Describing routes in the OpenAPI file. They read their own bodies, so FastAPI cannot."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from engine.parameters import Options
from service.api import problems
from service.keys import Scope

SVG = {"image/svg+xml": {"schema": {"type": "string"}}}
TEXT = {"text/plain": {"schema": {"type": "string"}}}
CSV = {"text/csv": {"schema": {"type": "string"}}}
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

_CELL = {"type": ["number", "string", "boolean", "null"]}
_ROWS = {
    "X": {
        "description": "One list of features per row. null is a missing value.",
        "type": "array",
        "items": {"type": "array", "items": _CELL},
    },
    "y": {"description": "One label per row.", "type": "array", "items": _CELL},
    "groups": {"description": "One group per row.", "type": "array", "items": _CELL},
    "ids": {"description": "One id per row.", "type": "array", "items": _CELL},
    "feature_names": {"type": "array", "items": {"type": "string"}},
    "records": {
        "description": "One object per row, in place of `X`.",
        "type": "array",
        "items": {"type": "object", "additionalProperties": _CELL},
    },
}
_FILE = {"type": "string", "format": "binary"}


def operation(
    name: str,
    scope: Scope,
    *,
    options: type[Options] | None = None,
    rows: dict[str, Any] | None = None,
    body: type[Options] | None = None,
    headers: Sequence[dict[str, Any]] = (),
    content: dict[str, Any] | None = None,
    errors: tuple[int, ...] = (),
) -> dict[str, Any]:
    """A route decorator's arguments. `scope` is what its key must have. `rows` is an example body,
    for a route that takes rows, and `content` describes an answer that is not JSON."""
    properties = _properties(options) if options else {}
    parameters = [*(_parameter(*item) for item in properties.items()), *headers]
    extra: dict[str, Any] = {"parameters": parameters, "x-scope": scope}
    statuses = {*errors, 503, *([422] if options or body else [])}
    if scope != "public":
        statuses |= {401, 403}
        extra["security"] = [{"key": []}, {}]  # none is needed where none is set
    if rows is not None or body is not None:
        statuses |= {400, 413}
        extra["requestBody"] = _document(body) if body else _request_body(properties, rows or {})
    responses = {status: _problem(status) for status in sorted(statuses)}
    if content is not None:
        responses[200] = {"content": content}
    return {"operation_id": name, "responses": responses, "openapi_extra": extra}


def job_operation(
    name: str, view: type[BaseModel], options: type[Options], rows: dict[str, Any]
) -> dict[str, Any]:
    """For a route that starts a job."""
    once = header("Idempotency-Key", "A repeated request with the same key gets the first's job.")
    errors = (404, 409, 429)
    described = operation(name, "write", options=options, rows=rows, headers=[once], errors=errors)
    described["responses"][201] = {"model": view, "description": "Ready within `wait`."}
    return described | {"status_code": 202, "response_model": view}


def header(name: str, description: str) -> dict[str, Any]:
    return {"name": name, "in": "header", "description": description, "schema": {"type": "string"}}


def _document(body: type[Options]) -> dict[str, Any]:
    return {"required": True, "content": {"application/json": {"schema": body.model_json_schema()}}}


def _properties(options: type[Options]) -> dict[str, Any]:
    """Each option's schema, with nested ones written in place."""
    schema = options.model_json_schema()

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(schema["$defs"][node["$ref"].rpartition("/")[2]])
        return {key: inlined(value) for key, value in node.items()}

    return inlined(schema["properties"])


def _parameter(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """An option as it goes in a query, where there is no null and an object is JSON text."""
    schema = dict(schema)
    parameter = {"name": name, "in": "query", "description": schema.pop("description", "")}
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null"]
    schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
    if "object" in (choices[0].get("type"), choices[0].get("items", {}).get("type")):
        return parameter | {"content": {"application/json": {"schema": schema}}}
    return parameter | {"schema": schema}


def _request_body(options: dict[str, Any], example: dict[str, Any]) -> dict[str, Any]:
    document = {"type": "object", "properties": _ROWS | options, "additionalProperties": False}
    form = {"type": "object", "properties": {"file": _FILE} | options, "required": ["file"]}
    return {
        "required": True,
        "description": "JSON, a file as the body, or a form with the file in the part `file`.",
        "content": {
            "application/json": {"schema": document, "example": example},
            **CSV,
            **BINARY,
            "multipart/form-data": {"schema": form},
        },
    }


def _problem(status: int) -> dict[str, Any]:
    codes = ", ".join(f"`{code}`" for code, its in problems.STATUSES.items() if its == status)
    schema = {"$ref": "#/components/schemas/Problem"}
    return {"description": codes, "content": {problems.MEDIA_TYPE: {"schema": schema}}}
