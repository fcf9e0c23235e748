"""Visiting each JSON Schema in an OpenAPI file, and nothing that only looks like one."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def rewritten(document: Json, change: Callable[[Json], Json]) -> Json:
    """A copy with `change` applied to every schema, innermost first."""

    def schema(node: Any) -> Any:
        if not isinstance(node, dict):  # true or false
            return node
        node = dict(node)
        for key in node.keys() & {"items", "additionalProperties"}:
            node[key] = schema(node[key])
        for key in node.keys() & {"anyOf", "oneOf", "allOf", "prefixItems"}:
            node[key] = list(map(schema, node[key]))
        if "properties" in node:
            node["properties"] = by_name(node["properties"])
        return change(node)

    def by_name(schemas: Json) -> Json:
        return {name: schema(each) for name, each in schemas.items()}

    def outside(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(outside, node))
        if not isinstance(node, dict):
            return node
        visits: Json = {"schema": schema, "schemas": by_name, "example": lambda value: value}
        return {key: visits.get(key, outside)(value) for key, value in node.items()}

    return outside(document)
