"""Feedback to an alias."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel

from engine.tables import Label, Notice
from service.api.core import feedback
from service.api.core.options import NewFeedback, Waiting
from service.api.openapi.operations import EXAMPLE_ROWS, errors, takes_rows
from service.api.requests.access import READ, WRITE
from service.api.requests.bodies import receive
from service.api.requests.dependencies import AliasName, AppContext, IfMatch, RequestKey
from service.api.requests.queries import InQuery
from service.api.responses.answers import answer
from service.api.responses.problems import problem, refusal
from service.api.responses.schemas import Problem
from service.registry import Change
from service.registry.records import ChangeStatus

router = APIRouter(prefix="/aliases/{alias}", tags=["aliases"])


class ChangeView(BaseModel):
    """`model_id` is the version that took the change. `warnings` come with the first answer.
    Once an erasure has ended, `held_by` names every model that still holds the rows.
    `unknown_ids` were passed over, under `errors=skip`."""

    alias: str
    change: int
    status: ChangeStatus
    model_id: str | None
    held_by: list[str] | None
    unknown_ids: list[Label]
    error: Problem | None
    warnings: list[Notice]
    created_by: str
    created_at: datetime


@router.post(
    "/examples",
    operation_id="sendFeedback",
    dependencies=[WRITE],
    status_code=202,
    responses={
        200: {"model": ChangeView, "description": "Served within `wait`."},
        202: {"model": ChangeView, "description": "Stored, and not yet served."},
        **errors(409, 412, 500),
    },
    openapi_extra=takes_rows("SendFeedback", NewFeedback, EXAMPLE_ROWS),
)
async def send_feedback(
    request: Request, context: AppContext, alias: AliasName, key: RequestKey, preconditions: IfMatch
) -> Response:
    """Add, replace, relabel, remove or erase rows. The alias moves by itself. For rows that it
    holds or has logged, ids and labels are enough."""
    async with receive(request, context, "max_feedback_bytes") as body:
        receipt = await feedback.submit(context, alias, body, key, preconditions)
    change = await feedback.settled(context, receipt.change, receipt.wait)
    if change.error:
        return refusal(problem(**change.error))
    status = 200 if change.status == "applied" else 202
    location = {"Location": f"/aliases/{alias}/examples/{change.id}"}
    return answer(_view(change) | {"warnings": receipt.warnings}, status, location)


@router.get(
    "/examples/{change}", operation_id="getFeedback", dependencies=[READ], response_model=ChangeView
)
async def get_feedback(
    context: AppContext,
    alias: AliasName,
    change: Annotated[str, Path(description="Its number.")],
    asked: InQuery[Waiting],
) -> Response:
    """How one change stands."""
    return answer(_view(await feedback.find(context, alias, change, asked.wait)))


def _view(change: Change) -> dict[str, Any]:
    stored = "alias", "status", "model_id", "held_by", "created_by", "created_at"
    fields = {key: getattr(change, key) for key in stored}
    error = change.error and problem(**change.error)
    lists = {"unknown_ids": change.unknown_ids or [], "warnings": []}
    return fields | {"change": change.id, "error": error} | lists
