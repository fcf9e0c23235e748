"""Giving up on a client that has stalled. uvicorn times only the gaps between requests, so a stall
within one would hold its socket and its scratch file for ever."""

import asyncio
from functools import cache
from typing import Any, cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from service.api.core.admission import hangup
from service.api.middleware.transport import PairingTransport
from service.errors import RequestTimeout
from service.settings import Settings

_LOOKS = 10  # in a row, that must each find no progress
_WHOLE = "nearmargin.whole"  # in the scope of a request that has all come
_settings = cache(Settings)


class BodyTimeout:
    """A stall in the body is an error of the route that reads it, and is answered as any other."""

    def __init__(self, app: ASGIApp, seconds: float) -> None:
        self._app, self._seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if _WHOLE in scope:
            return await self._app(scope, receive, send)
        more_body = scope["type"] == "http"

        async def timed() -> Message:
            nonlocal more_body
            try:
                # After the body, a route may listen for a disconnect for as long as it works.
                async with asyncio.timeout(self._seconds if more_body else None):
                    message = await receive()
            except TimeoutError:
                raise RequestTimeout(
                    f"No more of the body came for {self._seconds:g} s. Send the request again."
                ) from None
            more_body = message.get("more_body", False)
            return message

        return await self._app(scope, timed, send)


class WatchedConnection(HttpToolsProtocol):
    """Any other stall leaves nothing to answer, so its connection is closed. Its requests learn of
    its end from `hangup`."""

    _transfers = 0

    def connection_made(self, transport: Any) -> None:
        transport = PairingTransport(transport)
        super().connection_made(transport)
        self._look(None, 0)
        app, lost = self.app, self.loop.create_future()

        async def watched(*args: Any) -> Any:
            hangup.set(lost)
            return await app(*args)

        self.app, self._lost = watched, lost

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        self._lost.set_result(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._transfers += 1
        super().data_received(data)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        cast(Scope, self.scope)[_WHOLE] = True
        if not self.pipeline:  # a long body leaves reading paused, which would hide a hangup
            self.flow.resume_reading()

    def resume_writing(self) -> None:
        self._transfers += 1
        super().resume_writing()

    def _look(self, before: object, stalled: int) -> None:
        now, seconds = (self._transfers, self._unsent), _settings().stall_seconds
        stalled = stalled + 1 if now == before and self._awaits_client() else 0
        if stalled == _LOOKS:
            return self.transport.abort()
        self._next_look: asyncio.TimerHandle = self.loop.call_later(
            seconds / _LOOKS, self._look, now, stalled
        )
        return None

    @property
    def _unsent(self) -> int:
        return self.transport.get_write_buffer_size()

    def _awaits_client(self) -> bool:
        """For it to read the answer, or to send the rest of the headers."""
        if self._unsent:
            return True
        between_requests = self.cycle is None or self.cycle.response_complete
        return between_requests and self.timeout_keep_alive_task is None
