"""What the routes of every kind of job share: submitting, waiting, listing and ending."""

import time
from collections.abc import Callable
from typing import Any

import anyio
from fastapi import Request, Response

from engine.outcome import DataSummary
from service.api import intake
from service.api.answers import answer
from service.api.bodies import receive
from service.api.context import Context, context_of
from service.api.problems import problem, refusal
from service.api.schemas import Listing, NewJob
from service.errors import NotReady
from service.registry import ACTIVE, Record, new_id
from service.registry.records import Kind

View = Callable[[Record], dict[str, Any]]


def job_view(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "name": record.name,
        "status": record.status,
        "progress": {"fraction": record.fraction, "stage": record.stage},
        "options": record.options,
        "error": problem(**record.error) if record.error else None,
        "metadata": record.caller_metadata,
        "created_at": record.created_at,
        "started_at": record.started_at,
        "finished_at": record.finished_at,
    }


async def start(
    request: Request, kind: Kind, reader: Callable[..., tuple[NewJob, DataSummary]], view: View
) -> Response:
    """Have `reader` check and store a request's rows, then queue their job."""
    context = context_of(request)
    async with receive(request, context.settings) as body:
        upload = context.storage.upload(job_id := new_id(kind))
        try:
            asked, data = await intake.digest(context, reader, body, upload)
            record = await context.compute(_submit, context, kind, job_id, asked, data)
        except Exception:
            await context.compute(context.storage.clear_job, job_id)
            raise
    return await _accepted(context, record, asked.wait, view)


def _submit(context: Context, kind: Kind, job_id: str, asked: NewJob, data: DataSummary) -> Record:
    record = Record(
        id=job_id,
        kind=kind,
        name=asked.name,
        options=asked.model_dump(exclude=set(NewJob.model_fields)),
        caller_metadata=asked.metadata,
        outcome={"data": data},
    )
    context.storage.sync(context.storage.upload(job_id))
    context.queue.submit(record)
    return record


async def settled(context: Context, kind: Kind, job_id: str, wait: float) -> Record:
    """The record, once its job has ended or `wait` seconds have passed."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < wait:
        status, _ = await context.compute(context.registry.state, kind, job_id)
        if status not in ACTIVE:
            break
        await anyio.sleep(min(0.02 + waited / 20, 0.25, wait - waited))
    return await context.compute(context.registry.get, kind, job_id)


async def _accepted(context: Context, record: Record, wait: float, view: View) -> Response:
    """The answer to a POST that started a job."""
    if wait:
        record = await settled(context, record.kind, record.id, wait)
    which = {f"{record.kind}_id": record.id}
    if record.error is not None:
        return refusal(problem(**record.error, **which))
    if record.status == "cancelled":
        return refusal(problem("not_ready", "The job was cancelled before it ended.", **which))
    location = {"Location": f"/{record.kind}s/{record.id}"}
    return answer(view(record), 201 if record.status == "ready" else 202, location)


def page(context: Context, kind: Kind, asked: Listing, view: View) -> Response:
    records = context.registry.page(
        kind, asked.limit + 1, asked.cursor, status=asked.status, name=asked.name
    )
    shown = records[: asked.limit]
    following = shown[-1].id if len(records) > len(shown) else None
    return answer({f"{kind}s": list(map(view, shown)), "next": following})


def ready(context: Context, kind: Kind, job_id: str) -> Record:
    record = context.registry.get(kind, job_id)
    if record.status != "ready":
        raise NotReady.for_job(kind, job_id, record.status)
    return record


def cancel(context: Context, kind: Kind, job_id: str) -> Record:
    record = context.registry.cancel(kind, job_id)
    context.storage.clear_job(job_id)
    return record


def delete(context: Context, kind: Kind, job_id: str) -> Response:
    context.registry.delete(kind, job_id)
    context.cache.forget(job_id)
    context.storage.delete(job_id)
    return Response(status_code=204)
