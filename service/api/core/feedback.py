"""Accepting feedback into an alias's log. `service.live` applies it from there."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sqlalchemy.exc import IntegrityError

from engine.errors import InvalidData, InvalidOption
from engine.tables import Notice
from engine.updates import Examples
from service.api.core import intake
from service.api.core.aliases import Preconditions
from service.api.core.body import Body
from service.api.core.context import Context
from service.api.core.idempotency import IdempotencyKey, Identity, wait_of_a_repeat
from service.api.core.options import NewFeedback, NewJob
from service.errors import NotFound
from service.live.erasing import refuse_if_held
from service.registry import OUTAGES, Change
from service.registry.records import UNFINISHED
from service.revisions import Revision


class Receipt(NamedTuple):
    change: Change
    wait: float
    warnings: list[Notice]  # of its rows. A repeat has none, since its body is not read again


async def submit(
    context: Context,
    alias: str,
    body: Body,
    key: IdempotencyKey | None,
    preconditions: Preconditions,
) -> Receipt:
    digest = body.demand(None, "digest")
    identity = await context.compute(partial(key.identify, body), digest) if key else None
    if identity and (change := await context.run_io(_first, context, identity)):
        receipt = Receipt(change, wait_of_a_repeat(body), warnings=[])
    else:
        preconditions.check(await context.run_io(context.aliases.get, alias))
        asked, warnings = await _checked(context, alias, body)
        change = await context.run_io(_append, context, alias, asked, body, identity)
        receipt = Receipt(change, asked.wait, warnings)
    context.feedback_processor.wake(alias)
    return receipt


async def find(context: Context, alias: str, number: str, wait: float) -> Change:
    if not (number.isascii() and number.isdigit() and len(number) < 18):
        raise NotFound(f"A change is named by its number, not by {number[:100]!r}.")
    await context.run_io(context.aliases.get, alias)
    change = await context.run_io(context.feedback.get, alias, int(number))
    return await settled(context, change, wait)


async def settled(context: Context, change: Change, wait: float) -> Change:
    """In an outage it is the last one seen: the change has been accepted all the same."""
    if change.status in UNFINISHED:
        with suppress(*OUTAGES):
            async for _ in context.polls(wait):
                change = await context.run_io(context.feedback.get, change.alias, change.id)
                if change.status not in UNFINISHED:
                    break
    if change.status == "applied":  # perhaps by another replica, of which this has yet to hear
        context.cache.forget(change.alias)
    return change


async def _checked(context: Context, alias: str, body: Body) -> tuple[NewFeedback, list[Notice]]:
    # Read before the model is, so that a change that is applied in between is in one or the other.
    queued = await context.run_io(context.feedback.with_status, alias, "queued")
    revision = await context.run_io(context.versions.open, alias)
    model = revision.parent_model
    asked, added = await intake.read_off_loop(
        context, intake.read_examples, body, NewFeedback, model.schema, model.classes, model=model
    )
    check = partial(_check_rows, context, alias, revision, added, asked, busy=bool(queued))
    if asked.erase:  # it loads other versions, for which other callers may be waiting too
        return asked, await context.run_io(check)
    return asked, await context.compute(check, body.demand(model, "feedback"))


def _check_rows(
    context: Context,
    alias: str,
    revision: Revision,
    added: Examples | None,
    asked: NewFeedback,
    *,
    busy: bool,
) -> list[Notice]:
    """Gives the added rows' warnings."""
    try:
        edit = revision.edit(added, asked)
        if asked.pairs:  # what they name, and any contradiction, shows only in the edited rows
            revision.after(edit, context.settings, {})
    except (InvalidOption, InvalidData):
        names_rows = asked.names_rows or (added and added.lacking)
        if busy and names_rows:  # a queued change may bring them
            return []
        raise
    if asked.erase:
        erased = revision.changed.rows.take(edit.gone)
        refuse_if_held(context.versions, context.aliases, alias, erased)
    return edit.added.warnings


def _first(context: Context, identity: Identity) -> Change | None:
    if change := context.feedback.requested(identity.key):
        identity.check_repeats(change.request_digest, f"change {change.id}")
    return change


def _append(
    context: Context, alias: str, asked: NewFeedback, body: Body, identity: Identity | None
) -> Change:
    options = {
        "revision": asked.model_dump(exclude_unset=True, exclude=set(NewJob.model_fields)),
        "record": asked.record_columns(),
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
