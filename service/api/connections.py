"""Closing the connection of a client that has stalled. uvicorn times only the gaps between
requests, so a stall within one would hold its socket and its scratch file for ever."""

import asyncio
from functools import cache
from typing import Any

import orjson
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from service.api.problems import MEDIA_TYPE, problem
from service.settings import Settings

_LOOKS = 10  # in a row, that must each find no progress
_settings = cache(Settings)


class WatchedConnection(HttpToolsProtocol):
    _transfers = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._look(None, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._transfers += 1
        super().data_received(data)

    def resume_writing(self) -> None:
        self._transfers += 1
        super().resume_writing()

    def _look(self, before: object, stalled: int) -> None:
        now, seconds = (self._transfers, self._unsent), _settings().stall_seconds
        stalled = stalled + 1 if now == before and self._awaits_client() else 0
        if stalled == _LOOKS:
            return self._give_up(seconds)
        self._next_look: asyncio.TimerHandle = self.loop.call_later(
            seconds / _LOOKS, self._look, now, stalled
        )
        return None

    @property
    def _unsent(self) -> int:
        return self.transport.get_write_buffer_size()

    def _awaits_client(self) -> bool:
        """For it to read the answer, or to send the rest of the headers or of the body."""
        if self._unsent:
            return True
        if self.cycle is None or self.cycle.response_complete:
            return self.timeout_keep_alive_task is None
        held_back = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not held_back

    def _give_up(self, seconds: float) -> None:
        if self.cycle is None or self.cycle.response_started or self._unsent:
            return self.transport.abort()
        detail = f"No more of the body came for {seconds:g} s. Send the request again."
        body = orjson.dumps(problem("request_timeout", detail))
        head = f"content-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\nconnection: close"
        self.transport.write(f"HTTP/1.1 408 Request Timeout\r\n{head}\r\n\r\n".encode() + body)
        return self.transport.close()  # `abort` could drop what was just written
