"""What the routes of every kind of job share: waiting, listing and ending."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from fastapi import Request, Response

from service.api.core.context import Context, context_of
from service.api.responses.answers import answer
from service.api.responses.problems import problem
from service.api.responses.schemas import Listing
from service.jobs.files import release
from service.registry import ACTIVE, OUTAGES, Kind, Record
from service.storage import upload_key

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


async def settled(context: Context, record: Record, wait: float) -> Record:
    """The record once its job has ended, or `wait` seconds have passed, or the server is stopping.
    In an outage it is the last one seen: the job has been accepted all the same."""
    if record.status not in ACTIVE or not wait:
        return record
    started, which = time.monotonic(), (record.kind, record.id)
    with suppress(*OUTAGES):
        while (waited := time.monotonic() - started) < wait and not context.stopping.is_set():
            await anyio.sleep(min(0.02 + waited / 40, 0.25, wait - waited))
            if (await context.wait_for(context.registry.state, *which)).status not in ACTIVE:
                break
        return await context.wait_for(context.registry.get, *which)
    return record


async def show(request: Request, kind: Kind, name: str, wait: float, view: View) -> Response:
    context = context_of(request)
    record = await context.wait_for(context.registry.get, kind, name)
    return answer(view(await settled(context, record, wait)))


def page(context: Context, kind: Kind, asked: Listing, view: View) -> Response:
    records = context.registry.page(
        kind, asked.limit + 1, asked.cursor, status=asked.status, name=asked.name
    )
    shown = records[: asked.limit]
    following = shown[-1].id if len(records) > len(shown) else None
    return answer({f"{kind}s": list(map(view, shown)), "next": following})


def cancel(context: Context, kind: Kind, name: str) -> Record:
    record = context.registry.cancel(kind, name)
    context.store.discard(upload_key(record.id))
    return record


def delete(context: Context, kind: Kind, job_id: str) -> Response:
    base = context.registry.delete(kind, job_id)
    context.cache.forget(job_id)
    release(context.store, context.registry, *filter(None, [job_id, base]))
    context.scrubber.request()
    return Response(status_code=204)
