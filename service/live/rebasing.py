"""Giving an alias a new base: its delta folded in, or its rows learned again.

A job makes the base, while feedback goes on. Whatever arrived meanwhile becomes its first delta.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from engine.updates.challenge import WORSE
from engine.updates.deltas import delta_between, largest_delta, on_base
from service.errors import NotFound, QueueFull
from service.jobs import JobQueue
from service.jobs.files import release
from service.live.versions import Versions, plain
from service.registry import ACTIVE, Alias, Change, Record
from service.registry.feedback import AliasUpdate, Stale
from service.storage import upload_key

_DELETED = {"code": "not_ready", "detail": "The job was cancelled or deleted."}


def start_job(versions: Versions, queue: JobQueue, alias: Alias) -> None:
    """If one is due."""
    parent = versions.parent(alias.model_id)
    waiting, rows = versions.feedback.with_status(alias.name, "learning"), parent.rows
    untried = parent.model.holdout.changed - alias.changed_at_failure
    if waiting:
        task = "relearn"
    elif alias.relearn_after and untried >= alias.relearn_after * len(rows.rows):
        task = "challenge"
    elif len(delta_between(parent.base, rows)) > largest_delta(parent.base):
        task = "fold"
    else:
        return
    known = {"data": parent.model.outcome.data, "text_model": rows.rows.schema.text_model}
    job = parent.child(alias.name, task, rows.options, outcome=plain(known))
    update = AliasUpdate(
        alias, settings={"job": job.id}, changes=[(c, {"job": job.id}) for c in waiting]
    )
    versions.put(upload_key(job.id), parent, rows)
    try:
        queue.submit(job, update.write)
    except (Stale, NotFound, QueueFull):
        versions.store.discard(job.id)


def end_job(versions: Versions, alias: Alias) -> None:
    """Move to what it made, once it has ended."""
    try:
        if versions.registry.state("model", str(alias.job)).status in ACTIVE:
            return None
        job: Record | None = versions.registry.get("model", str(alias.job))
    except NotFound:
        job = None
    served = [
        c for c in versions.feedback.with_status(alias.name, "learning") if c.job == alias.job
    ]
    if job is None or job.status != "ready":
        return _give_up(versions, alias, served, (job and job.error) or _DELETED)
    if worse := [
        each
        for each in job.outcome["warnings"]
        if each["code"] == WORSE and job.task == "challenge"
    ]:
        return _give_up(versions, alias, served, worse[0])
    erases = any(change.follow_up == "erase" for change in served)
    update = AliasUpdate(alias, settings={"job": None})
    update.settings |= {} if job.task == "fold" else {"changed_at_failure": 0}
    update.history = [("erase" if erases else "fold" if job.task == "fold" else "relearn", None)]
    update.changes = [
        (c, {"status": "erasing" if c.follow_up == "erase" else "applied"}) for c in served
    ]
    if alias.model_id == job.parent:
        update.model_id = job.id
        versions.commit(update)
        return versions.cache.forget(alias.name)
    current, made = versions.parent(alias.model_id), versions.parent(job.id)
    rows = current.rows._replace(rows=replace(current.rows.rows, warnings=[]))
    named = {"name": current.record.name, "caller_metadata": current.record.caller_metadata}
    return versions.publish(update, made, on_base(made.base, rows), **named)


def _give_up(
    versions: Versions, alias: Alias, served: Sequence[Change], why: dict[str, Any]
) -> None:
    """The alias stays where it is. A job whose worker died is tried again."""
    update = AliasUpdate(alias, settings={"job": None})
    if why["code"] != "worker_lost":
        update.settings["changed_at_failure"] = versions.parent(
            alias.model_id
        ).model.holdout.changed
        failure = {"status": "failed", "error": why, "body": None}
        update.changes = [(change, failure) for change in served]
        detail = f"No new model was taken. {why['detail']}"
        if any(change.follow_up == "erase" for change in served):
            detail += " The rows were removed, but not erased: send `erase` again."
        update.history = [("rejected" if why["code"] == WORSE else "failed", detail)]
    versions.commit(update)
    with suppress(NotFound):
        versions.registry.delete("model", str(alias.job))
    release(versions.store, versions.registry, str(alias.job))
