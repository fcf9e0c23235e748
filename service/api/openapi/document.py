"""Finishing the file, so that it says all that a route does and generators read it well."""

import json
from pathlib import Path

from service.api.openapi import components
from service.api.openapi.components import reference
from service.api.openapi.walk import Json, rewritten
from service.api.responses import problems


def finished(generated: Json) -> Json:
    document = rewritten(generated, _without_defaults)
    shared = document["components"]
    shared |= components.shared() | {"responses": {}}
    for name in ("HTTPValidationError", "ValidationError"):
        del shared["schemas"][name]
    examples = json.loads(Path(__file__).with_name("examples.json").read_bytes())
    examples["AnyModelView"] = examples["ModelView"]
    examples["ModelPage"] = {"models": [examples["ModelView"]], "next": None}
    examples["ComparisonPage"] = {"comparisons": [examples["ComparisonView"]], "next": None}
    examples["BatchPage"] = {"batches": [examples["BatchView"]], "next": None}
    examples["AliasList"] = {"aliases": [examples["AliasView"]]}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            _finish_security(operation)
            parameters = map(_as_sent, operation.get("parameters", ()))
            operation["parameters"] = [*parameters, reference("parameters", "RequestId")]
            _finish_errors(operation, shared, path)
            _finish_answers(operation, examples)
    return _with_named_objects(document)


def _finish_security(operation: Json) -> None:
    """OpenAPI 3.0 has scopes only for OAuth, so a key's scope is given as `x-scope`."""
    match operation.get("security"):
        case [{"key": [scope]}]:
            operation["x-scope"] = scope
            operation["security"] = [{"key": []}, {}]  # no key is needed where none is set
        case _:
            operation["x-scope"] = "public"


def _as_sent(parameter: Json) -> Json:
    """A query or a header has no null, and an object in one is JSON text."""
    schema = parameter.pop("schema")
    parameter["description"] = schema.pop("description", "")
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null"]
    schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
    items = choices[0].get("items", {})
    if any(each.get("type") == "object" for each in (choices[0], *items.get("anyOf", [items]))):
        return parameter | {"content": {"application/json": {"schema": schema}}}
    return parameter | {"schema": schema}


def _finish_errors(operation: Json, shared: Json, path: str) -> None:
    responses = operation["responses"]
    statuses = {403, 503, *(status for status in map(int, responses) if status >= 400)}
    if "security" in operation:
        statuses |= {401, 422}
    if "requestBody" in operation:
        statuses |= {400, 408, 413, 429}
    if "{" in path:
        statuses.add(404)
    for status in statuses:
        name, response = components.error(status, protocol=problems.is_protocol(path))
        shared["responses"][name] = response
        responses[str(status)] = reference("responses", name)
    operation["responses"] = dict(sorted(responses.items()))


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
