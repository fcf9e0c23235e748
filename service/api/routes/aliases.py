"""One URL for callers, while the model behind it changes."""

from typing import Any

from fastapi import APIRouter, Request, Response

from service.api.core import aliases
from service.api.core.options import NewAlias
from service.api.openapi.operations import answers_with, errors, takes_json
from service.api.requests.access import READ, WRITE
from service.api.requests.bodies import receive_document
from service.api.requests.dependencies import AliasName, AppContext, IfMatch, IfMatchOrAbsent
from service.api.requests.queries import NO_OPTIONS
from service.api.responses.answers import answer
from service.api.responses.schemas import AliasList, AliasView
from service.registry import Alias

router = APIRouter(prefix="/aliases", tags=["aliases"])

_EXAMPLE = {"model_id": "m_33q87i4d475nhse0v6mvamn0"}


@router.get(
    "", operation_id="listAliases", dependencies=[READ, NO_OPTIONS], response_model=AliasList
)
def list_aliases(context: AppContext) -> Response:
    """All of them, by name."""
    return answer({"aliases": list(map(_view, context.aliases.all()))})


@router.put(
    "/{alias}",
    operation_id="putAlias",
    dependencies=[WRITE, NO_OPTIONS],
    response_model=AliasView,
    responses=errors(409, 412, 500) | answers_with(headers=["ETag"]),
    openapi_extra=takes_json(NewAlias, _EXAMPLE),
)
async def put_alias(
    request: Request, context: AppContext, alias: AliasName, preconditions: IfMatchOrAbsent
) -> Response:
    """Point an alias at a ready model. To roll back, put `previous`."""
    asked = await receive_document(request, context, NewAlias)
    return _answer(await context.run_io(aliases.put, context, alias, asked, preconditions))


@router.get(
    "/{alias}",
    operation_id="getAlias",
    dependencies=[READ, NO_OPTIONS],
    response_model=AliasView,
    responses=answers_with(headers=["ETag"]),
)
def get_alias(context: AppContext, alias: AliasName) -> Response:
    """Where it points, with its `ETag`."""
    return _answer(context.aliases.get(alias))


@router.delete(
    "/{alias}",
    operation_id="deleteAlias",
    dependencies=[WRITE, NO_OPTIONS],
    status_code=204,
    responses=errors(409, 412),
)
def delete_alias(context: AppContext, alias: AliasName, preconditions: IfMatch) -> Response:
    """The model stays."""
    aliases.delete(context, alias, preconditions)
    return Response(status_code=204)


def _answer(alias: Alias) -> Response:
    return answer(_view(alias), headers={"ETag": alias.etag})


def _view(alias: Alias) -> dict[str, Any]:
    fields = [name for name in AliasView.model_fields if name != "alias"]
    return {"alias": alias.name} | {field: getattr(alias, field) for field in fields}
