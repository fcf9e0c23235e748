"""Accepting a batch, which is checked and cut into parts, and reading its answers back."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from engine import inference
from engine._compute.arrays import slices
from engine.model import Trained
from engine.notices import Notice, merged
from engine.tables import Rows, Schema, Values
from service.api.core import intake
from service.api.core.admission import Demand
from service.api.core.body import Body
from service.api.core.context import Context
from service.api.core.options import NewBatch, NewJob
from service.api.core.submission import Order, part_path
from service.artifacts import Deleted
from service.errors import NotFound
from service.parts import Part, Scorer, schema_of
from service.registry import Record, new_id
from service.registry.records import now
from service.registry.registry import State
from service.settings import Settings

_TEXT_COST = 16  # rows of other kinds that take about as long as one with a text


class _Cut(NamedTuple):
    asked: NewBatch
    parts: int
    rows: int
    skipped_rows: int
    warnings: list[Notice]
    no_rows: Values


class Result(NamedTuple):
    schema: pa.Schema
    tables: Iterator[pa.Table]  # each may lack a column, or hold it as another type
    warnings: list[dict[str, Any]]


async def prepare_batch(context: Context, body: Body, upload: Path, *, name: str) -> Order:
    """Whatever `/predict` would refuse is refused here."""
    state, model, scorer = await context.run_io(_resolve, context, name)
    cut = await intake.read_off_loop(
        context, _cut_into_parts, body, model.schema, scorer, upload, model=model
    )
    no_rows, asked = Rows(cut.no_rows, None, []), cut.asked
    check = partial(inference.predict, model, no_rows, asked, context.settings)
    await context.compute(check, Demand(model, "batch"))

    alias, (base, base_checksum) = None if name == state.id else name, state.full_file
    options = asked.model_dump(exclude_unset=True, exclude=set(NewJob.model_fields))
    job = partial(Record, task="part", base=base, base_checksum=base_checksum, options=options)
    batch = job(
        id=new_id("batch"),
        kind="batch",
        parent=state.id,
        name=asked.name,
        caller_metadata=asked.metadata,
        outcome={
            "alias": alias,
            "base": base,
            "rows": cut.rows,
            "skipped_rows": cut.skipped_rows,
            "warnings": [*map(asdict, cut.warnings)],
            "kept_days": context.settings.batch_days,
        },
    )
    sent = time.time()
    parts = [
        job(
            id=f"{batch.id}-{number:09}",
            kind="part",
            parent=batch.id,
            caller_metadata={},
            outcome={"alias": alias, "at": sent + number * 1e-6},  # so an id's last row is logged
        )
        for number in range(cut.parts)
    ]
    return Order(batch, asked.wait, parts)


def result(context: Context, batch_id: str) -> Result:
    batch = context.registry.get("batch", context.registry.ready("batch", batch_id).id)
    parts = context.batches.parts(batch.id)
    if not parts or (batch.expires_at and batch.expires_at < now()):
        raise NotFound("The batch's result is no longer kept. Send it again.")
    outcome = batch.outcome
    return Result(
        schema_of(outcome["types"]), context.artifacts.answers(parts), outcome["warnings"]
    )


def _resolve(context: Context, name: str) -> tuple[State, Trained, Scorer]:
    """The one time that an alias is followed. The parts then need no record of its model."""
    while True:
        state, model, _ = context.cache.with_base(name)
        alias = context.aliases.find(name)
        is_logged = bool(alias and alias.log_days) and "predictions" in model.task.offers
        with suppress(Deleted):
            delta = None if state.base is None else context.artifacts.delta(state)
            return state, model, Scorer(state.id, delta, is_logged)


def _cut_into_parts(
    body: Body, settings: Settings, columns: Schema, scorer: Scorer, upload: Path
) -> _Cut:
    asked, pieces = intake.read_in_pieces(body, settings, NewBatch, columns)
    most = max(1, settings.batch_part_rows // (_TEXT_COST if columns.texts else 1))
    parts, count, skipped, warnings = 0, 0, 0, []
    for rows in pieces:
        for at in list(slices(len(rows.values), most)) or [slice(0, 0)]:
            Part(scorer, rows.part(at), count + at.start).write(part_path(upload, parts))
            parts += 1
        warnings.append((count, rows.warnings))
        count, skipped = count + len(rows.values), skipped + len(rows.errors)
    return _Cut(asked, parts, count, skipped, merged(warnings), rows.values[:0].compacted())
