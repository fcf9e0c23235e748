"""Finishing the file, so that it says all that a route does and generators read it well."""

import json
from pathlib import Path

from service.api.openapi import components
from service.api.openapi.components import reference
from service.api.openapi.walk import Json, rewritten
from service.api.responses import problems

_PATH_PARTS = {
    "id": "Its id. An alias may stand for a model's, except in `DELETE`.",
    "alias": "A name that moves from model to model.",
    "change": "Its number.",
    "name": "A model's id, or an alias.",
    "version": "The model's id, or 1.",
}


def finished(generated: Json) -> Json:
    document = rewritten(generated, _without_defaults)
    shared = document["components"]
    shared |= components.shared() | {"responses": {}}
    for name in ("HTTPValidationError", "ValidationError"):
        del shared["schemas"][name]
    examples = json.loads(Path(__file__).with_name("examples.json").read_bytes())
    examples["ModelPage"] = {"models": [examples["ModelView"]], "next": None}
    examples["ComparisonPage"] = {"comparisons": [examples["ComparisonView"]], "next": None}
    examples["AliasList"] = {"aliases": [examples["AliasView"]]}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            _finish_parameters(operation)
            _finish_errors(operation, shared, problems.is_protocol(path))
            _finish_answers(operation, examples)
    return _with_named_objects(document)


def _finish_parameters(operation: Json) -> None:
    # An endpoint may serve two paths. FastAPI takes a part that one of them lacks for a query.
    kept = [
        each | {"description": _PATH_PARTS[each["name"]]} if each["in"] == "path" else each
        for each in operation.get("parameters", ())
        if each["in"] == "path" or "description" in each
    ]
    operation["parameters"] = [*kept, reference("parameters", "RequestId")]


def _finish_errors(operation: Json, shared: Json, protocol: bool) -> None:
    responses = operation["responses"]
    if "content" in responses.get("422", ()):  # FastAPI's own, which no route here gives
        del responses["422"]
    for status in (status for status in map(int, responses) if status >= 400):
        name, response = components.error(status, protocol=protocol)
        shared["responses"][name] = response
        responses[str(status)] = reference("responses", name)


def _finish_answers(operation: Json, examples: Json) -> None:
    for status, response in operation["responses"].items():
        if int(status) < 400:
            response["headers"] = components.headers(int(status)) | response.get("headers", {})
            for media in response.get("content", {}).values():
                name = media["schema"].get("$ref", "").rpartition("/")[2]
                if example := examples.get(f"{name} {status}", examples.get(name)):
                    media["example"] = example


def _without_defaults(schema: Json) -> Json:
    """A field's default moves to its description. Given the keyword, generators make the field
    required, or send it unasked, and an option that is sent is not the same as one left out."""
    for field in schema.get("properties", {}).values():
        if (default := field.pop("default", None)) not in (None, "", [], {}):
            about = f"{field.get('description', '')} Default: `{json.dumps(default)}`."
            field["description"] = about.lstrip()
    return schema


def _with_named_objects(document: Json) -> Json:
    """Each object with a title becomes a component, so a generator makes one type of it."""
    named: Json = {}

    def name(schema: Json) -> Json:
        if "title" not in schema or "properties" not in schema:
            return schema
        if named.setdefault(schema["title"], schema) != schema:
            raise ValueError(f"Two schemas are named {schema['title']}.")
        return reference("schemas", schema["title"])

    document = rewritten(document, name)
    shared = document["components"]
    shared["schemas"] = dict(sorted((shared["schemas"] | named).items()))
    return document
