"""The one class of route. It checks the key before anything reads the body."""

import inspect
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from service.api.context import context_of


class _Route(APIRoute):
    """An endpoint takes the request and its path's parts, and returns a response. That leaves
    FastAPI no dependencies to solve, which would cost as much as a prediction does."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint, needed = self.endpoint, (self.openapi_extra or {}).get("x-scope", "write")
        is_async = inspect.iscoroutinefunction(endpoint)

        async def handle(request: Request) -> Response:
            if needed != "public" and (keys := context_of(request).keys):
                keys.check(request.headers.get("authorization", ""), needed)
            call = partial(endpoint, request=request, **request.path_params)
            return await (call() if is_async else to_thread.run_sync(call))

        return handle


def new_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route)
