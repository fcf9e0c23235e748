"""Accepting a job: once, however often its request is repeated."""

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import Request, Response
from sqlalchemy.exc import IntegrityError

from service.api.core.context import Context, context_of
from service.api.core.intake import Order
from service.api.core.jobs import View, settled
from service.api.requests.bodies import Body, receive
from service.api.requests.idempotency import Identity, identify, wait_of_a_repeat
from service.api.responses.answers import answer
from service.api.responses.problems import problem, refusal
from service.errors import NotFound, QueueFull
from service.registry import Kind, Record, new_id
from service.storage import upload_key

Prepare = Callable[[Body, Path], Awaitable[Order]]  # checks a body, and writes its rows to the path

logger = logging.getLogger(__name__)


async def start(request: Request, kind: Kind, prepare: Prepare, view: View) -> Response:
    context = context_of(request)
    async with receive(request, context) as body:
        identity = await context.compute(identify, request, body, heavy=body.is_large)
        if identity and (record := await context.wait_for(_first, context, identity)):
            wait = wait_of_a_repeat(body)
        else:
            with context.scratch.file() as upload:
                order = await prepare(body, upload)
                record = await context.wait_for(_submit, context, kind, order, upload, identity)
            wait = order.asked.wait
    return _accepted(await settled(context, record, wait), view)


def _first(context: Context, identity: Identity) -> Record | None:
    if record := context.registry.requested(identity.key):
        identity.check_repeats(record.request_digest, record.id)
    return record


def _submit(
    context: Context, kind: Kind, order: Order, upload: Path, identity: Identity | None
) -> Record:
    """The rows go first. If the database then fails, the record may or may not have been written,
    so they are left for the sweep to judge."""
    record = Record(
        id=new_id(kind),
        kind=kind,
        task=order.task,
        parent=order.parent,
        **order.base,
        request_key=identity and identity.key,
        request_digest=identity and identity.request,
        name=order.asked.name,
        options=order.options,
        caller_metadata=order.asked.metadata,
        outcome={"data": vars(order.data)}
        | ({"text_model": vars(order.text_model)} if order.text_model else {}),
    )
    try:
        context.store.put(upload_key(record.id), upload)
        context.queue.submit(record)
    except (IntegrityError, QueueFull, NotFound, OSError):
        context.store.discard(record.id)
        if identity and (first := _first(context, identity)):  # the same request won a race
            return first
        raise
    logger.info("Job accepted", extra={"job_id": record.id})
    return record


def _accepted(record: Record, view: View) -> Response:
    which = {f"{record.kind}_id": record.id}
    if record.error is not None:
        return refusal(problem(**record.error, **which))
    if record.status == "cancelled":
        return refusal(problem("not_ready", "The job was cancelled before it ended.", **which))
    location = {"Location": f"/{record.kind}s/{record.id}"}
    return answer(view(record), 201 if record.status == "ready" else 202, location)
