"""Accepting a job: once, however often its request is repeated."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy.exc import IntegrityError

from engine.model.outcome import DataSummary
from engine.updates import Edit, Examples
from service.api.core import intake
from service.api.core.admission import Demand
from service.api.core.body import Body
from service.api.core.context import Context
from service.api.core.idempotency import IdempotencyKey, Identity, identify, wait_of_a_repeat
from service.api.core.options import NewExamples, NewJob
from service.errors import NotFound, QueueFull
from service.registry import Kind, Record, new_id
from service.revisions import Revision
from service.storage import upload_key

logger = logging.getLogger(__name__)


class Order(NamedTuple):
    """A job's record, and the seconds for which its caller will wait for it."""

    record: Record
    wait: float
    parts: Sequence[Record] = ()  # which are queued in its place


# Checks a body, and writes what the job needs to the path, or what a part does to its `part_path`.
Prepare = Callable[[Context, Body, Path], Awaitable[Order]]


async def submit(
    context: Context, body: Body, key: IdempotencyKey | None, prepare: Prepare
) -> Order:
    identity = await identify(context, key, body)
    if identity and (first := await context.run_io(_first, context, identity)):
        return Order(first, wait_of_a_repeat(body))
    with context.scratch.file() as upload:
        order = await prepare(context, body, upload)
        record = await context.run_io(_enqueue, context, order, upload, identity)
    return Order(record, order.wait)


def part_path(upload: Path, number: int) -> Path:
    return upload.with_name(f"{upload.name}-{number}")


async def prepare_model(context: Context, body: Body, upload: Path) -> Order:
    asked, data = await intake.read_off_loop(context, intake.read_training_rows, body, upload)
    return _new_job("model", asked, data)


async def prepare_comparison(context: Context, body: Body, upload: Path) -> Order:
    asked, data = await intake.read_off_loop(context, intake.read_comparison_rows, body, upload)
    return _new_job("comparison", asked, data)


async def prepare_revision(context: Context, body: Body, upload: Path, *, parent: str) -> Order:
    revision = await context.run_io(context.versions.open, parent)
    model = revision.parent_model
    asked, added = await intake.read_off_loop(
        context, intake.read_examples, body, NewExamples, model.schema, model.classes, model=model
    )
    revise = partial(_revise, context, revision, asked, added, upload)
    return await context.compute(revise, Demand(model, "revise", is_costly=True))


def _revise(
    context: Context, revision: Revision, asked: NewExamples, added: Examples | None, upload: Path
) -> Order:
    """Whatever would fail the job is refused here."""
    edit = Edit.of(revision.changed.rows, added, asked)
    revision = revision.after(edit, context.settings, asked.record_columns())
    if asked.relearn:
        rows = revision.changed.rows_to_relearn()
        rows.task.validate(rows, revision.changed.options)
        record = revision.record("relearn")
    elif len(edit.gone) or len(revision.delta.removed) or revision.outgrows_base:
        # A removed row would live on in a shared base, after its own model was deleted.
        revision.check()
        record = revision.record("fold")
    else:
        record = revision.record("delta")
    revision.write(upload)
    return Order(record, asked.wait)


def _new_job(kind: Kind, asked: NewJob, data: DataSummary) -> Order:
    record = Record(
        id=new_id(kind),
        kind=kind,
        task=kind,
        name=asked.name,
        options=asked.model_dump(exclude=set(NewJob.model_fields)),
        caller_metadata=asked.metadata,
        outcome={"data": vars(data)},
    )
    return Order(record, asked.wait)


def _first(context: Context, identity: Identity) -> Record | None:
    if record := context.registry.requested(identity.key):
        identity.check_repeats(record.request_digest, record.id)
    return record


def _enqueue(context: Context, order: Order, upload: Path, identity: Identity | None) -> Record:
    """The rows go first. If the database then fails, the record may or may not have been written,
    so they are left for the sweep to judge."""
    record, parts = order.record, order.parts
    uploads = {part.id: part_path(upload, at) for at, part in enumerate(parts)} or {
        record.id: upload
    }
    if identity:
        record.request_key, record.request_digest = identity
    try:
        for job_id, path in uploads.items():
            context.store.put(upload_key(job_id), path)
        context.queue.submit(record, parts)
    except (IntegrityError, QueueFull, NotFound, OSError):
        context.store.discard(record.id)
        if identity and (first := _first(context, identity)):  # the same request won a race
            return first
        raise
    logger.info("Job accepted", extra={"job_id": record.id})
    return record
