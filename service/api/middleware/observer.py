"""Around every request: an id, a count, and a line in the log."""

import random
import re
import time
from functools import cache

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import callers, logs, metrics

_HEADER = b"x-request-id"
_USABLE = re.compile(rb"[\w.:=-]{1,128}")
_PROBES = ("live", "ready", "v2Live", "v2Ready", "scrapeMetrics")  # logged only when they fail
_requests, _latency = cache(metrics.requests.labels), cache(metrics.latency.labels)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["method"] == "HEAD":  # uvicorn keeps its own scope, and so leaves out the body
            scope = {**scope, "method": "GET"}
        started, status = time.perf_counter(), 500
        given = dict(scope["headers"]).get(_HEADER, b"")
        request_id = given if _USABLE.fullmatch(given) else b"%016x" % random.getrandbits(64)
        logs.request_id.set(request_id.decode())
        callers.caller.set(callers.STRANGER)

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, request_id)]
            await send(message)

        try:
            return await self._app(scope, receive, marked)
        finally:
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    operation = getattr(scope.get("route"), "operation_id", None) or "other"
    project = callers.project()
    _requests(project, operation, status).inc()
    _latency(project, operation).observe(seconds)
    if status != 200 or operation not in _PROBES:
        # No query: it may hold ids and labels.
        request = {"method": scope["method"], "path": scope["path"][:200], "operation": operation}
        logs.log_request(**request, status=status, seconds=round(seconds, 6))
