"""JSON answers. The schemas describe them, but pydantic does not visit a million floats."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from fastapi import Response

from engine._compute.arrays import slices

_STYLE = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
_ITEMS_AT_ONCE = 2000


def answer(
    content: Mapping[str, Any], status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    body = orjson.dumps({key: in_parts(value) for key, value in content.items()}, option=_STYLE)
    return Response(body, status, headers, "application/json")


def preferred(accept: str, offered: list[str]) -> str | None:
    """The first of those media types that an `Accept` header lists, unless JSON comes before it."""
    kinds = [kind.partition(";")[0].strip().lower() for kind in accept.split(",")]
    first = next((kind for kind in kinds if kind in (*offered, "application/json")), None)
    return first if first in offered else None


def drawing(svg: bytes) -> Response:
    return Response(svg, media_type="image/svg+xml")


def in_parts(value: Any) -> Any:
    """orjson holds the GIL, so a long list is written in parts, with other requests in between."""
    if not isinstance(value, list | np.ndarray) or len(value) <= _ITEMS_AT_ONCE:
        return value
    parts = [
        orjson.dumps(value[at], option=_STYLE)[1:-1] for at in slices(len(value), _ITEMS_AT_ONCE)
    ]
    return orjson.Fragment(b"[%b]" % b",".join(parts))
