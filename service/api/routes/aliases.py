"""One URL for callers, while the model behind it changes."""

from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import Request, Response

from service.api.core import intake
from service.api.core.context import Context, context_of
from service.api.openapi.operations import header, json_body, operation
from service.api.responses.answers import answer
from service.api.responses.schemas import AliasList, AliasView, NewAlias
from service.api.routing import new_router
from service.errors import PreconditionFailed, Unavailable
from service.registry import Alias

router = new_router("aliases", "/aliases")

_EXAMPLE = {"model_id": "m_33q87i4d475nhse0v6mvamn0"}
IF_MATCH = header("If-Match", "Act only if the alias still has this `ETag`.")
_IF_ABSENT = header("If-None-Match", "`*`: act only if there is no such alias.")


@router.get("", response_model=AliasList, **operation("listAliases", "read"))
def list_aliases(request: Request) -> Response:
    """All of them, by name."""
    return answer({"aliases": list(map(_view, context_of(request).aliases.all()))})


@router.put(
    "/{alias}",
    response_model=AliasView,
    **operation(
        "putAlias",
        "write",
        body=json_body(NewAlias, _EXAMPLE),
        headers=[IF_MATCH, _IF_ABSENT],
        answer_headers=["ETag"],
        errors=(404, 409, 412, 500),
    ),
)
async def put_alias(alias: str, request: Request) -> Response:
    """Point an alias at a ready model. To roll back, put `previous`."""
    context, asked = context_of(request), await intake.document(request, NewAlias)
    check = partial(check_preconditions, request)
    settings = asked.model_dump(exclude={"model_id"}, exclude_unset=True)

    def put() -> Alias:
        check(context.aliases.find(alias))
        if asked.model_id != alias:
            _refuse_if_damaged(context, asked.model_id)
        return context.aliases.put(alias, asked.model_id, check, **settings)

    moved = await context.wait_for(put)
    context.cache.forget(alias)
    return _answer(moved)


@router.get(
    "/{alias}",
    response_model=AliasView,
    **operation("getAlias", "read", answer_headers=["ETag"], errors=(404,)),
)
def get_alias(alias: str, request: Request) -> Response:
    """Where it points, with its `ETag`."""
    return _answer(context_of(request).aliases.get(alias))


@router.delete(
    "/{alias}",
    status_code=204,
    **operation("deleteAlias", "write", headers=[IF_MATCH], errors=(404, 409, 412)),
)
def delete_alias(alias: str, request: Request) -> Response:
    """The model stays."""
    context = context_of(request)
    context.aliases.delete(alias, partial(check_preconditions, request))
    context.cache.forget(alias)
    context.scrubber.request()
    return Response(status_code=204)


def _refuse_if_damaged(context: Context, model: str) -> None:
    """An outage of the store is no damage, and must not stand in the way of a rollback."""
    with suppress(Unavailable):
        context.artifacts.verify(context.registry.ready("model", model))


def check_preconditions(request: Request, alias: Alias | None) -> None:
    def matches(header: str) -> bool:
        tags = {tag.strip() for tag in request.headers.get(header, "").split(",")}
        return alias is not None and not tags.isdisjoint(("*", alias.etag))

    if "if-match" in request.headers and not matches("if-match"):
        raise PreconditionFailed("The alias is not as `If-Match` has it. `GET` it for its `ETag`.")
    if matches("if-none-match"):
        raise PreconditionFailed("The alias exists, and `If-None-Match` asks that it does not.")


def _answer(alias: Alias) -> Response:
    return answer(_view(alias), headers={"ETag": alias.etag})


def _view(alias: Alias) -> dict[str, Any]:
    fields = ("model_id", "previous", "updated_at", "keep", "relearn_after", "etag")
    return {"alias": alias.name} | {field: getattr(alias, field) for field in fields}
