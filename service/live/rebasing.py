"""Giving an alias a new base: its delta folded in, or its rows learned again.

A job makes the base, while feedback goes on. Whatever arrived meanwhile becomes its first delta.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from engine.updates.challenge import WORSE
from service.errors import NotFound, QueueFull
from service.jobs import JobQueue
from service.jobs.files import release
from service.live.versions import Versions
from service.registry import ACTIVE, Alias, Change, Record
from service.registry.feedback import AliasUpdate, Stale
from service.revisions import RevisionJob
from service.storage import upload_key

_DELETED = {"code": "not_ready", "detail": "The job was cancelled or deleted."}


def start_job(versions: Versions, queue: JobQueue, alias: Alias) -> None:
    """Queue a job to make the alias's next base, if one is due."""
    revision = versions.open_or_stale(alias.model_id)
    waiting = versions.feedback.with_status(alias.name, "learning")
    # After a failure only the changes since then count, so that it is not tried again at once.
    newly_changed = revision.parent_model.changed - alias.changed_at_failure
    kind: RevisionJob
    if waiting:
        kind = "relearn"
    elif alias.relearn_after and newly_changed >= alias.relearn_after * len(revision.changed.rows):
        kind = "challenge"
    elif revision.outgrows_base:
        kind = "fold"
    else:
        return
    job = revision.record(kind, made_by=alias.name)
    update = AliasUpdate(alias, settings={"job": job.id})
    update.changes = [(change, {"job": job.id}) for change in waiting]
    versions.put(upload_key(job.id), revision)
    try:
        queue.submit(job, also=update.write)
    except (Stale, NotFound, QueueFull):
        versions.store.discard(job.id)


def end_job(versions: Versions, alias: Alias) -> bool:
    """Once the alias's job has ended, move to its model or discard it. Gives whether it moved."""
    try:
        if versions.registry.state("model", str(alias.job)).status in ACTIVE:
            return False
        job: Record | None = versions.registry.get("model", str(alias.job))
    except NotFound:
        job = None
    learning = versions.feedback.with_status(alias.name, "learning")
    changes = [change for change in learning if change.job == alias.job]
    if job is None or job.status != "ready":
        _discard(versions, alias, changes, (job and job.error) or _DELETED)
    elif rejection := _rejection(job):
        _discard(versions, alias, changes, rejection)
    else:
        _adopt(versions, alias, changes, job)
        return True
    return False


def _rejection(job: Record) -> dict[str, Any] | None:
    """The warning of a challenger that did worse than the model that it was to replace."""
    warnings = job.outcome["warnings"] if job.task == "challenge" else []
    return next((warning for warning in warnings if warning["code"] == WORSE), None)


def _adopt(versions: Versions, alias: Alias, changes: Sequence[Change], job: Record) -> None:
    update = AliasUpdate(alias, settings={"job": None})
    if job.task == "fold":
        update.history = [("fold", None)]
    else:
        update.history = [("erase" if _erases(changes) else "relearn", None)]
        update.settings["changed_at_failure"] = 0
    update.changes = [
        (change, {"status": "erasing" if change.follow_up == "erase" else "applied"})
        for change in changes
    ]
    if alias.model_id == job.parent:
        update.model_id = job.id
        versions.commit(update)
        versions.cache.forget(alias.name)
    else:  # feedback arrived while the job ran
        current = versions.open_or_stale(alias.model_id)
        versions.publish(update, versions.open_or_stale(job.id).with_rows_of(current))


def _discard(
    versions: Versions, alias: Alias, changes: Sequence[Change], why: dict[str, Any]
) -> None:
    """The alias stays where it is. A job whose worker died is tried again."""
    update = AliasUpdate(alias, settings={"job": None})
    if why["code"] != "worker_lost":
        current = versions.open_or_stale(alias.model_id).parent_model
        update.settings["changed_at_failure"] = current.changed
        failure = {"status": "failed", "error": why, "body": None}
        update.changes = [(change, failure) for change in changes]
        detail = f"No new model was taken. {why['detail']}"
        if _erases(changes):
            detail += " The rows were removed, but not erased: send `erase` again, naming no rows."
        update.history = [("rejected" if why["code"] == WORSE else "failed", detail)]
    versions.commit(update)
    with suppress(NotFound):
        versions.registry.delete("model", str(alias.job))
    release(versions.store, versions.registry, str(alias.job))


def _erases(changes: Sequence[Change]) -> bool:
    return any(change.follow_up == "erase" for change in changes)
