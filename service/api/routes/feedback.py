"""Feedback to an alias."""

import time
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import anyio
from fastapi import Request, Response
from pydantic import BaseModel
from sqlalchemy.exc import IntegrityError

from engine.errors import InvalidData, InvalidOption
from engine.model import Model
from engine.tables import Notice
from engine.updates import Edit, Examples
from service.api.core import intake
from service.api.core.context import Context, context_of
from service.api.openapi.operations import OF_A_MODEL, header, operation
from service.api.requests.bodies import Body, receive
from service.api.requests.idempotency import Identity, identify, wait_of_a_repeat
from service.api.responses.answers import answer
from service.api.responses.problems import problem, refusal
from service.api.responses.schemas import NewFeedback, NewJob, Problem, Waiting
from service.api.routes.aliases import IF_MATCH, check_preconditions
from service.api.routes.models import EXAMPLE_ROWS
from service.api.routing import new_router
from service.errors import NotFound
from service.live.erasing import refuse_if_held
from service.registry import OUTAGES, Change
from service.registry.records import UNFINISHED, ChangeStatus

router = new_router("aliases", "/aliases/{alias}")


class ChangeView(BaseModel):
    """`model_id` is the version that took the change. `warnings` come with the first answer.
    Once an erasure has ended, `held_by` names every model that still holds the rows."""

    alias: str
    change: int
    status: ChangeStatus
    model_id: str | None
    held_by: list[str] | None
    error: Problem | None
    warnings: list[Notice]
    created_at: datetime


_ONCE = header("Idempotency-Key", "A repeated request with the same key is applied only once.")
_SENDING = operation(
    "sendFeedback",
    "write",
    options=NewFeedback,
    rows=EXAMPLE_ROWS,
    headers=[_ONCE, IF_MATCH],
    errors=(*OF_A_MODEL, 412),
)
_SENDING["responses"][200] = {"model": ChangeView, "description": "Served within `wait`."}


@router.post(
    "/examples",
    status_code=202,
    response_description="Stored, and not yet served.",
    response_model=ChangeView,
    **_SENDING,
)
async def send_feedback(alias: str, request: Request) -> Response:
    """Add, replace, relabel, remove or erase rows. The alias moves by itself."""
    context, warnings = context_of(request), list[Notice]()
    async with receive(request, context, "max_feedback_bytes") as body:
        identity = await context.compute(identify, request, body, heavy=body.is_large)
        if identity and (change := await context.wait_for(_first, context, identity)):
            wait = wait_of_a_repeat(body)
        else:
            if "if-match" in request.headers:
                check_preconditions(request, await context.wait_for(context.aliases.get, alias))
            asked, warnings = await _checked(context, alias, body)
            change = await context.wait_for(_accept, context, alias, asked, body, identity)
            wait = asked.wait
    context.feedback_processor.wake(alias)
    if (change := await _settled(context, change, wait)).error:
        return refusal(problem(**change.error))
    status = 200 if change.status == "applied" else 202
    location = {"Location": f"/aliases/{alias}/examples/{change.id}"}
    return answer(_view(change) | {"warnings": warnings}, status, location)


@router.get(
    "/examples/{change}",
    response_model=ChangeView,
    **operation("getFeedback", "read", options=Waiting, errors=(404,)),
)
async def get_feedback(alias: str, change: str, request: Request) -> Response:
    """How one change stands."""
    context, wait = context_of(request), intake.query(request, Waiting).wait
    if not (change.isascii() and change.isdigit() and len(change) < 18):
        raise NotFound(f"A change is named by its number, not by {change[:100]!r}.")
    await context.wait_for(context.aliases.get, alias)
    found = await context.wait_for(context.feedback.get, alias, int(change))
    return answer(_view(await _settled(context, found, wait)))


async def _checked(context: Context, alias: str, body: Body) -> tuple[NewFeedback, list[Notice]]:
    def current() -> tuple[bool, Model]:
        name = context.aliases.get(alias).name
        return bool(context.feedback.with_status(name, "queued")), context.cache.with_base(name)[1]

    busy, model = await context.wait_for(current)
    known = NewFeedback, model.schema, model.classes
    asked, added = await intake.digest(context, intake.read_examples, body, *known)
    check = partial(_check_rows, context, alias, model, added, asked, busy=busy)
    return asked, await context.compute(check, heavy=asked.erase)


def _check_rows(
    context: Context,
    alias: str,
    model: Model,
    added: Examples | None,
    asked: NewFeedback,
    *,
    busy: bool,
) -> list[Notice]:
    """Gives the added rows' warnings."""
    rows = model.rows()
    try:
        edit = Edit.of(rows, added, asked)
    except (InvalidOption, InvalidData):
        names_rows = asked.removes or asked.relabel or (added and added.lacking)
        if busy and names_rows:  # a queued change may bring them
            return []
        raise
    if asked.erase:
        refuse_if_held(context.versions, context.aliases, alias, rows.take(edit.gone))
    return edit.added.warnings


def _first(context: Context, identity: Identity) -> Change | None:
    if change := context.feedback.requested(identity.key):
        identity.check_repeats(change.request_digest, f"change {change.id}")
    return change


def _accept(
    context: Context, alias: str, asked: NewFeedback, body: Body, identity: Identity | None
) -> Change:
    given = asked.model_dump(exclude_unset=True)
    columns = {"name": "name", "metadata": "caller_metadata"}
    options = {
        "revision": {key: given[key] for key in given.keys() - NewJob.model_fields.keys()},
        "record": {columns[key]: given[key] for key in given.keys() & columns.keys()},
    }
    with body.open() as file:
        change = Change(alias=alias, body=file.read(), options=options)
    change.follow_up = "erase" if asked.erase else "relearn" if asked.relearn else None
    change.request_key, change.request_digest = identity or (None, None)
    try:
        return context.feedback.add(change)
    except IntegrityError:
        if identity and (first := _first(context, identity)):  # the same request won a race
            return first
        raise NotFound(f"The alias {alias!r} has been deleted.") from None


async def _settled(context: Context, change: Change, wait: float) -> Change:
    """In an outage it is the last one seen: the change has been accepted all the same."""
    started = time.monotonic()
    with suppress(*OUTAGES):
        while change.status in UNFINISHED and not context.stopping.is_set():
            if (waited := time.monotonic() - started) >= wait:
                break
            await anyio.sleep(min(0.01 + waited / 20, 0.25, wait - waited))
            change = await context.wait_for(context.feedback.get, change.alias, change.id)
    if change.status == "applied":  # perhaps by another replica, of which this has yet to hear
        context.cache.forget(change.alias)
    return change


def _view(change: Change) -> dict[str, Any]:
    stored = "alias", "status", "model_id", "held_by", "created_at"
    fields = {key: getattr(change, key) for key in stored}
    error = change.error and problem(**change.error)
    return fields | {"change": change.id, "error": error, "warnings": []}
