"""What FastAPI cannot tell from an endpoint: its errors, its other media types and its body.

Endpoints read their own bodies, since FastAPI would read one whole, before the key is checked.
"""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from engine.tables import FileOptions

Responses = dict[int | str, dict[str, Any]]

SVG = {"image/svg+xml": {"schema": {"type": "string"}}}
TEXT = {"text/plain": {"schema": {"type": "string"}}}
HTML = {"text/html": {"schema": {"type": "string"}}}
CSV = {"text/csv": {"schema": {"type": "string"}}}
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
EXAMPLE_ROWS: dict[str, Any] = {
    "X": [[1.4, 0.2], [1.3, 0.3], [1.5, 0.1], [4.7, 1.4], [4.5, 1.5], [4.9, 1.3]],
    "y": ["setosa", "setosa", "setosa", "versicolor", "versicolor", "versicolor"],
}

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


def errors(*statuses: int) -> Responses:
    """A route's own errors. `document` gives them their form, and adds those that routes share."""
    return {status: {} for status in statuses}


MODEL_ERRORS = errors(409, 429, 500)  # of every route that loads a model


def answers_with(content: dict[str, Any] | None = None, headers: Sequence[str] = ()) -> Responses:
    """For an answer that may be other than JSON, or that has headers of its own."""
    named = {name: {"$ref": f"#/components/headers/{name}"} for name in headers}
    return {200: {"content": content or {}, "headers": named}}


def job_responses(view: type[BaseModel]) -> Responses:
    return errors(404, 409, 429) | {
        201: {"model": view, "description": "Ready within `wait`."},
        202: {"model": view, "description": "Queued, or still running."},
    }


def takes_json(
    model: type[BaseModel],
    example: dict[str, Any],
    also: dict[str, Any] | None = None,
) -> dict[str, Any]:
    content = {"application/json": {"schema": inlined_schema(model), "example": example}}
    return {"requestBody": {"required": True, "content": content | (also or {})}}


def takes_rows(title: str, options: type[FileOptions], example: dict[str, Any]) -> dict[str, Any]:
    """Each option may be in the query, in a form or beside the rows."""
    fields = inlined_schema(options)["properties"]
    document = {"title": f"{title}Request", "type": "object", "properties": _ROWS | fields}
    form = {"title": f"{title}Form", "type": "object", "properties": {"file": _FILE} | fields}
    content = {
        "application/json": {
            "schema": document | {"additionalProperties": False},
            "example": example,
        },
        "text/csv": CSV["text/csv"] | {"example": _as_csv(example)},
        **BINARY,
        "multipart/form-data": {"schema": form | {"required": ["file"]}},
    }
    about = "JSON, a file as the body, or a form with the file in the part `file`."
    return {
        "parameters": [{"name": name, "in": "query", "schema": fields[name]} for name in fields],
        "requestBody": {
            "required": not options.rows_optional,
            "description": about,
            "content": content,
        },
    }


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


def _as_csv(example: dict[str, Any]) -> str:
    columns = {f"x{at}": cells for at, cells in enumerate(zip(*example["X"], strict=True))}
    columns |= {"label": example["y"]} if "y" in example else {}
    lines = columns, *zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
