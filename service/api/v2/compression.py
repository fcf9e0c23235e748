"""Bodies with a `Content-Encoding`, which Triton's client can be told to send."""

import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import IO

from fastapi import Request

from engine._compute.supervision import checkpoint
from engine.errors import Unreadable
from engine.options import Limits
from service.api.core.body import Body
from service.api.core.context import Context
from service.api.requests.bodies import HELD_IN_MEMORY, receive

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_STEP = 2**20


@asynccontextmanager
async def receive_plain(
    request: Request, context: Context, encoding: str | None, limit: str
) -> AsyncIterator[Body]:
    """`limit` holds both before and after decompression."""
    encoding = (encoding or "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise Unreadable(f"`Content-Encoding` is {encoding[:100]!r}. Send gzip, deflate or none.")
    async with receive(request, context, limit) as body:
        if encoding == "identity":
            yield body
        else:
            with context.scratch.file() as path, path.open("w+b") as file:
                inflate = partial(_inflated, body, file, context.settings, limit)
                yield await context.compute(inflate, body.demand(None, "inflate"))


def _inflated(body: Body, target: IO[bytes], limits: Limits, limit: str) -> Body:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    with body.open() as source:
        while not inflater.eof:
            checkpoint()
            chunk = inflater.unconsumed_tail or source.read(_STEP)
            try:
                written = target.write(inflater.decompress(chunk, _STEP))
            except zlib.error as error:
                raise Unreadable(f"The compressed body is damaged. {error}.") from None
            if not (chunk or written):
                raise Unreadable("The compressed body is cut off.")
            limits.enforce(limit, target.tell())
    target.flush()
    path = Path(target.name)
    return Body(path if target.tell() > HELD_IN_MEMORY else path.read_bytes(), body.fields)
