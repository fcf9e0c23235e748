"""Accepting feedback into an alias's log. `service.live` applies it from there."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sqlalchemy.exc import IntegrityError

from engine.errors import InvalidData, InvalidOption
from engine.tables import Notice
from engine.updates import Edit, Examples
from service.api.core import intake
from service.api.core.aliases import Preconditions
from service.api.core.body import Body
from service.api.core.context import Context
from service.api.core.idempotency import IdempotencyKey, Identity, identify, wait_of_a_repeat
from service.api.core.options import NewFeedback, NewJob
from service.errors import NotFound
from service.live.erasing import refuse_if_held
from service.live.outcomes import Outcomes
from service.registry import OUTAGES, Alias, Change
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
    identity = await identify(context, key, body)
    if identity and (change := await context.run_io(_first, context, identity)):
        receipt = Receipt(change, wait_of_a_repeat(body), warnings=[])
    else:
        preconditions.check(found := await context.run_io(context.aliases.get, alias))
        await context.catch_up_with_log(found)
        asked, edit = await _checked(context, found, body)
        change = _change_of(alias, asked, edit, identity)
        change = await context.run_io(_append, context, change, body, identity)
        receipt = Receipt(change, asked.wait, edit.added.warnings if edit else [])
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


async def _checked(context: Context, alias: Alias, body: Body) -> tuple[NewFeedback, Edit | None]:
    # Read before the model is, so that a change that is applied in between is in one or the other.
    queued = await context.run_io(context.feedback.with_status, alias.name, "queued")
    revision = await context.run_io(context.versions.open, alias.name)
    model = revision.parent_model
    asked, added = await intake.read_off_loop(
        context, intake.read_examples, body, NewFeedback, model.schema, model.classes, model=model
    )
    check = partial(_edit_of, context, alias, revision, added, asked, busy=bool(queued))
    if asked.erase:  # it loads other versions, for which other callers may be waiting too
        return asked, await context.run_io(check)
    return asked, await context.compute(check, body.demand(model, "feedback"))


def _edit_of(
    context: Context,
    alias: Alias,
    revision: Revision,
    added: Examples | None,
    asked: NewFeedback,
    *,
    busy: bool,
) -> Edit | None:
    """None where it cannot be judged until the queued changes are applied."""
    try:
        edit = Outcomes(context.versions, alias, context.settings).edit(revision, added, asked)
        if asked.pairs:  # what they name, and any contradiction, shows only in the edited rows
            revision.after(edit, context.settings, {})
    except (InvalidOption, InvalidData):
        names_rows = asked.names_rows or (added and added.lacking)
        if busy and names_rows:  # a queued change may bring them
            return None
        raise
    if asked.erase:
        erased = revision.changed.rows.take(edit.gone)
        refuse_if_held(context.versions, context.aliases, alias.name, erased)
    return edit


def _first(context: Context, identity: Identity) -> Change | None:
    if change := context.feedback.requested(identity.key):
        identity.check_repeats(change.request_digest, f"change {change.id}")
    return change


def _change_of(
    alias: str, asked: NewFeedback, edit: Edit | None, identity: Identity | None
) -> Change:
    options = {
        "revision": asked.model_dump(exclude_unset=True, exclude=set(NewJob.model_fields)),
        "record": asked.record_columns(),
    }
    change = Change(alias=alias, options=options, unknown_ids=(edit and edit.unknown_ids) or None)
    change.follow_up = "erase" if asked.erase else "relearn" if asked.relearn else None
    change.request_key, change.request_digest = identity or (None, None)
    return change


def _append(context: Context, change: Change, body: Body, identity: Identity | None) -> Change:
    with body.open() as file:
        change.body = file.read()
    try:
        return context.feedback.add(change)
    except IntegrityError:
        if identity and (first := _first(context, identity)):  # the same request won a race
            return first
        raise NotFound(f"The alias {change.alias!r} has been deleted.") from None
