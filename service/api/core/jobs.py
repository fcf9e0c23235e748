"""What the routes of every kind of job share: waiting, listing and ending."""

from contextlib import suppress

from service.api.core.context import Context
from service.api.core.options import Listing
from service.jobs.files import release
from service.registry import ACTIVE, OUTAGES, Kind, Record
from service.storage import upload_key


async def settled(context: Context, record: Record, wait: float) -> Record:
    """The record once its job has ended, or `wait` seconds have passed, or the server is stopping.
    In an outage it is the last one seen: the job has been accepted all the same."""
    if record.status not in ACTIVE or not wait:
        return record
    with suppress(*OUTAGES):
        async for _ in context.polls(wait):
            state = await context.run_io(context.registry.state, record.kind, record.id)
            if state.status not in ACTIVE:
                break
        return await context.run_io(context.registry.get, record.kind, record.id)
    return record


async def find(context: Context, kind: Kind, name: str, wait: float) -> Record:
    record = await context.run_io(context.registry.get, kind, name)
    return await settled(context, record, wait)


def page(context: Context, kind: Kind, asked: Listing) -> tuple[list[Record], str | None]:
    """The records, and the cursor of the next page if there is one."""
    records = context.registry.page(
        kind, asked.limit + 1, asked.cursor, status=asked.status, name=asked.name
    )
    shown = records[: asked.limit]
    return shown, shown[-1].id if len(records) > len(shown) else None


def cancel(context: Context, kind: Kind, name: str) -> Record:
    base = context.registry.state(kind, name).base
    record = context.registry.cancel(kind, name)
    context.store.discard(upload_key(record.id))
    if base is not None:  # its parent may be gone, and this the last record that needed it
        release(context.store, context.registry, record.id, base)
    return record


def delete(context: Context, kind: Kind, job_id: str) -> None:
    base = context.registry.delete(kind, job_id)
    context.cache.forget(job_id)
    release(context.store, context.registry, *filter(None, [job_id, base]))
    context.scrubber.request()
