"""The one class of route. It checks the key before anything reads the body."""

import inspect
from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from service import keys
from service.api.core.context import context_of


class _Route(APIRoute):
    """An endpoint takes the request and its path's parts, and returns a response. That leaves
    FastAPI no dependencies to solve, which would cost as much as a prediction does."""

    def __init__(self, *args: Any, **described: Any) -> None:
        super().__init__(*args, **described)
        self._needed = (self.openapi_extra or {}).get("x-scope", "write")
        self._is_async = inspect.iscoroutinefunction(self.endpoint)
        self.app = self._answer

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive, send)
        authorize(request, self._needed)
        call = partial(self.endpoint, request=request, **request.path_params)
        response = await (call() if self._is_async else to_thread.run_sync(call))
        await response(scope, receive, send)


def authorize(request: Request, needed: keys.Scope, what: str = "this") -> None:
    """A route calls this itself where an option needs more than the route's own scope."""
    if needed != "public" and (known := context_of(request).keys):
        known.check(request.headers.get("authorization", ""), needed, what)


def new_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route)
