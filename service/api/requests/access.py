"""The scope that each route needs. Dependencies run before an endpoint, and endpoints read their
own bodies, so a key is checked before any of the body is read."""

from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer, SecurityScopes
from starlette.routing import BaseRoute

from engine.inference import EVIDENCE, PredictOptions
from service.api.requests.dependencies import context_of
from service.callers import caller
from service.keys import Grant

_BEARER = HTTPBearer(scheme_name="key", auto_error=False)  # with no keys set, none is needed


def grant_of(request: Request) -> Grant:
    return context_of(request).keys.grant(request.headers.get("authorization", ""))


def authorize(request: Request, needed: str, what: str = "this") -> None:
    """From here on, the request acts for its key's project."""
    grant = grant_of(request)
    caller.set(grant.caller)
    grant.require(needed, what)


def authorize_evidence(request: Request, options: PredictOptions) -> None:
    for name in options.include:
        if EVIDENCE[name].discloses_rows:
            authorize(request, "read", f"`include={name}`, which shows training rows,")


async def _check_key(
    request: Request, needed: SecurityScopes, _: Annotated[object, Depends(_BEARER)]
) -> None:
    authorize(request, needed.scope_str)


async def _admit_anyone() -> None:
    """Being public is declared too, so that no route is public by oversight."""


PUBLIC = Depends(_admit_anyone)
METRICS = Security(_check_key, scopes=["metrics"])
PREDICT = Security(_check_key, scopes=["predict"])
READ = Security(_check_key, scopes=["read"])
WRITE = Security(_check_key, scopes=["write"])


def require_scope(route: BaseRoute) -> None:
    """The scope must be a route's first dependency, so that nothing is done without a key."""
    dependencies = getattr(route, "dependencies", [])
    if not dependencies or dependencies[0] not in (PUBLIC, METRICS, PREDICT, READ, WRITE):
        raise TypeError(f"{route} must declare its scope as its first dependency.")
