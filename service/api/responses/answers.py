"""JSON answers. The schemas describe them, but pydantic does not visit a million floats."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import orjson
from fastapi import Response

from engine._compute.supervision import checkpoint
from service.api.responses.spool import Spool, spooled
from service.scratch import Scratch

_STYLE = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
_FEW_ITEMS, _BYTES_AT_ONCE = 16, 2**16


def answer(
    content: Mapping[str, Any], status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    body = orjson.dumps({key: in_parts(value) for key, value in content.items()}, option=_STYLE)
    return Response(body, status, headers, "application/json")


class Array:
    """A JSON array that is written as its items come."""

    def __init__(self, scratch: Scratch) -> None:
        self.items = Spool(scratch)

    def extend(self, items: Iterable[Any]) -> None:
        for part in _dumped(items):
            self.items.write(b"," + part if self.items.size else part)


def long_answer(content: Mapping[str, Any], scratch: Scratch) -> Response:
    """As `answer`, in bounded memory. A value may be an iterator or an `Array`."""
    pieces: list[bytes | Spool] = []
    for key, value in content.items():
        pieces.append(b"%b%b:" % (b"," if pieces else b"{", orjson.dumps(key)))
        if isinstance(value, Iterator):
            items, value = value, Array(scratch)
            value.extend(items)
        if isinstance(value, Array):
            pieces += b"[", value.items, b"]"
        else:
            pieces.append(orjson.dumps(in_parts(value), option=_STYLE))
    return spooled([*pieces, b"}"], "application/json")


def preferred(accept: str, offered: list[str]) -> str | None:
    """The first of those media types that an `Accept` header lists, unless JSON comes before it."""
    for entry in accept.split(","):
        kind = entry.partition(";")[0].strip().lower()
        if kind in offered:
            return kind
        if kind == "application/json":
            break
    return None


def drawing(svg: bytes) -> Response:
    return Response(svg, media_type="image/svg+xml")


def in_parts(value: Any) -> Any:
    """orjson holds the GIL, so a long list is written in parts, with other requests in between."""
    if not isinstance(value, list | np.ndarray) or len(value) <= _FEW_ITEMS:
        return value
    return orjson.Fragment(b"[%b]" % b",".join(_dumped(value)))


def _dumped(items: Iterable[Any]) -> Iterator[bytes]:
    """Runs of items without their brackets, each about `_BYTES_AT_ONCE` long."""
    rest, count = iter(items), 1
    while part := list(islice(rest, count)):
        checkpoint()
        text = orjson.dumps(part, option=_STYLE)
        yield text[1:-1]
        count = min(count * _BYTES_AT_ONCE // len(text) + 1, 16 * count)
