"""The file as OpenAPI 3.0, whose schemas are an older dialect, for generators that stop there."""

from service.api.openapi.walk import Json, rewritten

_NULL = {"type": "null"}


def as_3_0(document: Json) -> Json:
    return rewritten(document, _downgraded) | {"openapi": "3.0.3"}


def _downgraded(schema: Json) -> Json:
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "examples" in schema:
        schema["example"] = schema.pop("examples")[0]
    if "prefixItems" in schema:
        schema["items"] = {"anyOf": schema.pop("prefixItems")}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if exclusive in schema:
            schema |= {bound: schema[exclusive], exclusive: True}
    if isinstance(schema.get("type"), list):
        schema["anyOf"] = [{"type": kind} for kind in schema.pop("type")]
    if _NULL in schema.get("anyOf", ()):
        choices = [_nullable(choice) for choice in schema.pop("anyOf") if choice != _NULL]
        if not any("type" in choice for choice in choices):  # a reference cannot be made nullable
            choices.append(_nullable({"type": "object", "enum": []}))
        schema = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | schema
        schema["nullable"] = True
    if "$ref" in schema and len(schema) > 1:  # 3.0 ignores what stands beside a reference
        schema["allOf"] = [{"$ref": schema.pop("$ref")}]
    return schema


def _nullable(choice: Json) -> Json:
    """Generators read `nullable` on a union, but validators only beside a `type`."""
    if "type" not in choice:
        return choice
    return (
        choice
        | {"nullable": True}
        | ({"enum": [*choice["enum"], None]} if "enum" in choice else {})
    )
