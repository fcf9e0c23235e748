"""The one fast path: `POST /models/{id}/predict` goes straight to its endpoint.

FastAPI's routing and its solving of dependencies cost about as much as one row's prediction does.
"""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.requests.access import authorize
from service.api.requests.dependencies import context_of
from service.api.responses.problems import EXPECTED_ERRORS, respond_to_error
from service.api.routes.predictions import predict, router

(_ROUTE,) = (r for r in router.routes if isinstance(r, APIRoute) and r.endpoint is predict)


class FastPredict:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("method") == "POST" and _ROUTE.path_regex.match(scope["path"])
        if not path:
            return await self._app(scope, receive, send)
        scope["route"] = _ROUTE  # which names the request in the log and the metrics
        request = Request(scope, receive, send)
        try:
            authorize(request, "predict")
            accept = request.headers.get("accept", "")
            response = await predict(request, context_of(request), path["id"], accept)
        except EXPECTED_ERRORS as error:
            response = await respond_to_error(request, error)
        return await response(scope, receive, send)
