"""JSON answers. The schemas describe them, but pydantic does not visit a million floats."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse

from engine._compute.arrays import slices
from engine.model.evaluation import confusion_rows

_STYLE = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
_ITEMS_AT_ONCE, _CELLS_AT_ONCE = 2000, 2**17


def answer(
    content: Mapping[str, Any], status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """An iterator of JSON text may stand for any value. It is run off the event loop."""
    put_off: list[Iterator[bytes]] = []

    def mark(text: Iterator[bytes]) -> orjson.Fragment:
        put_off.append(text)
        return orjson.Fragment(b"\0")  # which JSON text cannot otherwise hold

    body = orjson.dumps({key: in_parts(value) for key, value in content.items()}, mark, _STYLE)
    if not put_off:
        return Response(body, status, headers, "application/json")
    first, *rest = body.split(b"\0")
    pieces = (chain(text, [after]) for text, after in zip(put_off, rest, strict=True))
    return StreamingResponse(chain([first], *pieces), status, headers, "application/json")


def with_confusion(scores: dict[str, Any]) -> dict[str, Any]:
    """With the dense matrix beside its cells. A large one is written only as it is sent."""
    if (cells := scores.get("confusion_cells")) is None:
        return scores
    classes = len(scores["classes"])

    def text() -> Iterator[bytes]:
        known = np.array(cells)
        for at in slices(classes, _CELLS_AT_ONCE // classes + 1):
            rows = orjson.dumps(confusion_rows(known, classes, at), option=_STYLE)
            yield (b"," if at.start else b"[") + rows[1:-1]
        yield b"]"

    small = classes**2 <= _CELLS_AT_ONCE
    return scores | {"confusion": confusion_rows(cells, classes) if small else text()}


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
