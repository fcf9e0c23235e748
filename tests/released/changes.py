"""What a later OpenAPI file, or a later answer, takes away from an earlier one."""

import math
from functools import reduce
from operator import getitem

_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_KEYS = {  # that each scope admits
    "public": {None, "metrics", "predict", "read", "write"},
    "metrics": {"metrics", "read", "write"},
    "predict": {"predict", "read", "write"},
    "read": {"read", "write"},
    "write": {"write"},
}
_TYPES = ("null", "boolean", "number", "string", "array", "object")


def changed_answers(old, new, where=""):
    """Fields may be added and `notes` reworded. Another processor may round differently."""
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (f"{where}.{key} is gone" for key in old.keys() - new.keys())
        for key in old.keys() & new.keys() - {"notes"}:
            yield from changed_answers(old[key], new[key], f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from changed_answers(*pair, f"{where}[{at}]")
    elif type(old) is not type(new) or not (
        math.isclose(old, new, rel_tol=1e-5, abs_tol=1e-6) if type(old) is float else old == new
    ):
        yield f"{where} was {old!r}, and is {new!r}"


def breaking_changes(old, new):
    return list(_each("route", _operations(old), _operations(new), "", _operation))


def _operations(document):
    """By method and path, with every reference written in place."""

    def inlined(node):
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(reduce(getitem, node["$ref"].split("/")[1:], document))
        return {key: inlined(value) for key, value in node.items()}

    paths = inlined(document["paths"])
    return {f"{method} {path}": paths[path][method] for path in paths for method in paths[path]}


def _each(what, old, new, where, compare, *args):
    for name in old:
        if name in new:
            yield from compare(old[name], new[name], f"{where} {name}".strip(), *args)
        else:
            yield f"{where}: the {what} {name} is gone"


def _operation(old, new, where):
    if old["operationId"] != new["operationId"]:
        yield f"{where}: the operationId has changed"
    if _KEYS[old["x-scope"]] - _KEYS[new["x-scope"]]:
        yield f"{where}: it needs a wider scope"
    before, after = _inputs(old), _inputs(new)
    for name in after:
        if after[name].get("required") and not before.get(name, {}).get("required"):
            yield f"{where}: {name} is newly required"
    yield from _each("input", before, after, where, _content, True)
    yield from _each("status", old["responses"], new["responses"], where, _content, False)


def _inputs(operation):
    inputs = {f"{each['in']} {each['name']}": each for each in operation.get("parameters", ())}
    return inputs | ({"body": operation["requestBody"]} if "requestBody" in operation else {})


def _content(old, new, where, incoming):
    def schemas(holder):
        forms = holder.get("content", {"text": holder} if "schema" in holder else {})
        return {form: forms[form].get("schema", {}) for form in forms}

    yield from _each("form", schemas(old), schemas(new), where, _schema, incoming)


def _schema(old, new, where, incoming):
    before, after = _choices(old), _choices(new)
    for choice in before:
        heirs = [each for each in after if _covers(each, choice)]
        faults = [list(_choice(choice, heir, where, incoming)) for heir in heirs]
        yield from min(faults, key=len, default=[f"{where}: the type {choice['type']} is gone"])
    for choice in () if incoming else after:  # a caller is not ready for it
        if not any(_covers(each, choice) for each in before):
            yield f"{where}: the type {choice['type']} is new in an answer"


def _choices(schema):
    """The schema as alternatives, each of one type."""
    if isinstance(schema, bool):
        return _choices({}) if schema else []
    if alternatives := schema.get("anyOf", schema.get("oneOf")):
        return [choice for each in alternatives for choice in _choices(each)]
    types = schema.get("type", _TYPES)
    listed = {"enum": [schema["const"]]} if "const" in schema else {}
    return [schema | listed | {"type": t} for t in ([types] if isinstance(types, str) else types)]


def _covers(wider, narrower):
    return wider["type"] == narrower["type"] or (
        (wider["type"], narrower["type"]) == ("number", "integer")
    )


def _choice(old, new, where, incoming):
    if "enum" in new:
        for value in old.get("enum", ["of any other kind"] * incoming):
            if value not in new["enum"]:
                yield f"{where}: the value {value} is gone"
    before, after = {*old.get("required", ())}, {*new.get("required", ())}
    if incoming:
        yield from (f"{where}: {name} is newly required" for name in after - before)
        yield from (f"{where}: the {limit} is narrower" for limit in _narrowed(old, new))
    else:
        yield from (f"{where}: {name} may now be absent" for name in before - after)
    fields = old.get("properties", {}), new.get("properties", {})
    yield from _each("field", *fields, where, _schema, incoming)
    for part in ("items", "additionalProperties"):
        if part in old or part in new:
            yield from _schema(old.get(part, {}), new.get(part, {}), f"{where} {part}", incoming)


def _narrowed(old, new):
    yield from (key for key in _FLOORS if new.get(key, -math.inf) > old.get(key, -math.inf))
    yield from (key for key in _CEILINGS if new.get(key, math.inf) < old.get(key, math.inf))
    yield from (key for key in ("pattern", "format") if new.get(key) not in (None, old.get(key)))
