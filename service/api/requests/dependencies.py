"""What an endpoint may ask FastAPI for. Each dependency is async, which spares it a thread."""

from typing import Annotated

from fastapi import Depends, Header, Path, Request

from engine.model import Model, Trained
from service.api.core.aliases import Preconditions
from service.api.core.context import Context
from service.api.core.idempotency import IdempotencyKey

Id = Annotated[
    str, Path(description="Its id. An alias may stand for a model's, except in `DELETE`.")
]
AliasName = Annotated[str, Path(description="A name that moves from model to model.")]
Accept = Annotated[str, Header(include_in_schema=False)]
_IF_MATCH = Header(alias="If-Match", description="Act only if the alias still has this `ETag`.")
_IF_ABSENT = Header(alias="If-None-Match", description="`*`: act only if there is no such alias.")
_ONCE = Header(
    alias="Idempotency-Key",
    description="A repeated request with the same key does nothing, and gets the first's result.",
)


def context_of(request: Request) -> Context:
    return request.app.state.context


async def _context(request: Request) -> Context:
    return context_of(request)


async def _ready_model(request: Request, id: Id) -> Trained:
    return (await context_of(request).model(id)).model


async def _metric_model(request: Request, id: Id) -> Model:
    route = request.scope["route"].path.partition("{id}")[2]
    return (await _ready_model(request, id)).with_space(f"`{route}`")


async def _idempotency_key(
    request: Request, key: Annotated[str | None, _ONCE] = None
) -> IdempotencyKey | None:
    return None if key is None else IdempotencyKey(text=key, path=request.scope["path"])


async def _if_match(if_match: Annotated[str | None, _IF_MATCH] = None) -> Preconditions:
    return Preconditions(if_match=if_match)


async def _if_match_or_absent(
    if_match: Annotated[str | None, _IF_MATCH] = None,
    if_none_match: Annotated[str | None, _IF_ABSENT] = None,
) -> Preconditions:
    return Preconditions(if_match=if_match, if_none_match=if_none_match)


AppContext = Annotated[Context, Depends(_context)]
ReadyModel = Annotated[Trained, Depends(_ready_model)]
MetricModel = Annotated[Model, Depends(_metric_model)]
RequestKey = Annotated[IdempotencyKey | None, Depends(_idempotency_key)]
IfMatch = Annotated[Preconditions, Depends(_if_match)]
IfMatchOrAbsent = Annotated[Preconditions, Depends(_if_match_or_absent)]
