"""What the routes of every kind of job share: submitting, waiting, listing and ending."""

import time
from collections.abc import Callable
from typing import Any

import anyio
from fastapi import Response

from service.api.answers import answer
from service.api.context import Context
from service.api.problems import problem, refusal
from service.api.schemas import Listing, NewJob
from service.registry import ACTIVE, Record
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


def submit(
    context: Context, kind: Kind, job_id: str, asked: NewJob, known: dict[str, Any]
) -> Record:
    """Queue a job whose rows are stored. `known` is what can already be said of its outcome."""
    record = Record(
        id=job_id,
        kind=kind,
        name=asked.name,
        options=asked.model_dump(exclude=set(NewJob.model_fields)),
        caller_metadata=asked.metadata,
        outcome=known,
    )
    try:
        context.storage.sync(context.storage.upload(job_id))
        context.queue.submit(record)
    except Exception:
        context.storage.clear_job(job_id)
        raise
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


async def accepted(context: Context, record: Record, wait: float, view: View) -> Response:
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


def cancel(context: Context, kind: Kind, job_id: str) -> Record:
    record = context.registry.cancel(kind, job_id)
    context.storage.clear_job(job_id)
    return record


def delete(context: Context, kind: Kind, job_id: str) -> Response:
    context.registry.delete(kind, job_id)
    context.cache.forget(job_id)
    context.storage.delete(job_id)
    return Response(status_code=204)
