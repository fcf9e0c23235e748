"""A long answer waits on disk until it is whole. So it takes little memory, an error can still be
its answer, and a slow reader holds up no computation."""

import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import IO
from weakref import finalize

from fastapi import Response
from fastapi.responses import StreamingResponse

from service.scratch import Scratch

_HELD_IN_MEMORY, _CHUNK = 2**20, 2**18


class Spool:
    """Its file has no name, and goes when it does."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self.size = scratch, 0
        self._file: IO[bytes] = io.BytesIO()

    def write(self, data: bytes) -> None:
        if self.size <= _HELD_IN_MEMORY < self.size + len(data):
            held = b"".join(self.chunks())
            self._file = tempfile.TemporaryFile(dir=self._scratch.path)  # noqa: SIM115
            finalize(self, self._file.close)
            self._file.write(held)
        self.size += self._file.write(data)
        self._file.flush()

    def chunks(self) -> Iterator[bytes]:
        self._file.seek(0)
        yield from iter(partial(self._file.read, _CHUNK), b"")


def spooled(
    pieces: Sequence[bytes | Spool], media_type: str, headers: Mapping[str, str] | None = None
) -> Response:
    size = sum(each.size if isinstance(each, Spool) else len(each) for each in pieces)
    chunks = (
        chunk for each in pieces for chunk in (each.chunks() if isinstance(each, Spool) else [each])
    )
    if size <= _HELD_IN_MEMORY:
        return Response(b"".join(chunks), 200, headers, media_type)
    headers = {**(headers or {}), "Content-Length": str(size)}
    return StreamingResponse(chunks, 200, headers, media_type)
