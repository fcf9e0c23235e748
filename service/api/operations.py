"""Describing routes in the OpenAPI file. They read their own bodies, so FastAPI cannot."""

from typing import Any

from engine.parameters import Options
from service.api import problems

SVG = {"image/svg+xml": {"schema": {"type": "string"}}}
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
    *,
    options: type[Options] | None = None,
    rows: dict[str, Any] | None = None,
    content: dict[str, Any] | None = None,
    errors: tuple[int, ...] = (),
    also: dict[int | str, dict[str, Any]] | None = None,
) -> dict[str, Any]:
    """A route decorator's arguments. `rows` is an example body, for a route that takes rows, and
    `content` describes an answer that is not JSON."""
    properties = _properties(options) if options else {}
    extra: dict[str, Any] = {"parameters": [_parameter(*item) for item in properties.items()]}
    statuses = {*errors, 503, *([422] if options else [])}
    if rows is not None:
        statuses |= {400, 413}
        extra["requestBody"] = _request_body(properties, rows)
    responses = (also or {}) | {status: _problem(status) for status in sorted(statuses)}
    if content is not None:
        responses[200] = {"content": content}
    return {"operation_id": name, "responses": responses, "openapi_extra": extra}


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
