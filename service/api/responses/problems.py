"""Every error leaves from here: an RFC 9457 problem, or under `/v2` the protocol's own form."""

import logging
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from engine.errors import NearmarginError
from service.errors import Abandoned, Overloaded
from service.registry import OUTAGES

MEDIA_TYPE = "application/problem+json"
STATUSES = {
    "unreadable_body": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "request_timeout": 408,
    "not_ready": 409,
    "in_use": 409,
    "idempotency_conflict": 409,
    "precondition_failed": 412,
    "too_large": 413,
    "invalid_option": 422,
    "invalid_data": 422,
    "ambiguous_file": 422,
    "time_limit": 422,
    "memory_limit": 422,
    "worker_lost": 422,
    "training_failed": 422,
    "overloaded": 429,
    "queue_full": 429,
    "artifact_damaged": 500,
    "internal_error": 500,
    "unavailable": 503,
}
_CLIENT_CLOSED_REQUEST = 499  # nginx's status, which only the log and the metrics see
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "2"},
    503: {"Retry-After": "2"},
}
EXPECTED_ERRORS = (
    NearmarginError,
    Abandoned,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    OSError,
    *OUTAGES,
)

logger = logging.getLogger(__name__)


def problem(code: str, detail: str, **extra: Any) -> dict[str, Any]:
    status = STATUSES[code]
    title = HTTPStatus(status).phrase
    return {"title": title, "status": status, "code": code, "detail": detail, **extra}


def refusal(document: dict[str, Any], request: Request | None = None) -> Response:
    status, headers = document["status"], _HEADERS.get(document["status"])
    if request is not None and status == 405:
        headers = {"Allow": _allowed(request)}
    if request is not None and is_protocol(request.scope["path"]):
        return JSONResponse({"error": document["detail"]}, status, headers)
    return Response(orjson.dumps(document), status, headers, MEDIA_TYPE)


def is_protocol(path: str) -> bool:
    return f"{path}/".startswith("/v2/")


def handle_errors(app: FastAPI) -> None:
    for kind in (*EXPECTED_ERRORS, Exception):  # Starlette answers the last, then logs it as a bug
        app.add_exception_handler(kind, respond_to_error)


async def respond_to_error(request: Request, error: Exception) -> Response:
    if isinstance(error, Abandoned):
        return Response(status_code=_CLIENT_CLOSED_REQUEST)
    response = refusal(_problem_of(error, request.method), request)
    if isinstance(error, Overloaded):
        response.headers["Retry-After"] = str(error.retry_after)
    return response


def _problem_of(error: Exception, method: str) -> dict[str, Any]:
    match error:
        case NearmarginError():
            return problem(**error.document)
        case RequestValidationError():  # only a query can be invalid, and `InQuery` says how
            return _problem_of(error.errors()[0]["ctx"]["error"], method)
        case HTTPException(status_code=405):
            detail = f"This route does not take {method}. `/docs` lists the routes."
            return problem("method_not_allowed", detail)
        case HTTPException():
            return problem("not_found", "There is no such route. `/docs` lists them.")
        case ClientDisconnect():
            return problem("unreadable_body", "The connection closed inside the body.")
        case OSError():
            logger.error("A disk failed: %s", error)
            cause = error.strerror or "no cause was given"
            return problem("unavailable", f"The server's disk failed ({cause}). Try again shortly.")
        case _ if isinstance(error, OUTAGES):
            logger.error("The database failed: %s", getattr(error, "orig", error))
            return problem("unavailable", "The database is down, busy or full. Try again shortly.")
    return problem("internal_error", "This is a bug in nearmargin. The log has the cause.")


def _allowed(request: Request) -> str:
    """Starlette names only the first route on a path, so the schema is asked for them all."""
    route = getattr(request.scope.get("route"), "path", None)
    return ", ".join(request.app.openapi()["paths"].get(route, ["get"])).upper()
