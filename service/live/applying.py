"""Applying an alias's queued changes, in order, as one new version."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

import orjson

from engine import tables
from engine.errors import ArtifactDamaged, NearmarginError
from engine.options import Limits, parse
from engine.updates import Examples
from engine.updates.erasure import ErasedRows
from service.errors import Unavailable
from service.live.options import FeedbackOptions
from service.live.outcomes import Outcomes
from service.live.versions import Versions
from service.registry import OUTAGES, Alias, Change
from service.registry.feedback import AliasUpdate, Stale
from service.revisions import Revision

# These are no fault of a change, which waits for them to pass.
_PASSING = Stale, Unavailable, ArtifactDamaged, OSError, *OUTAGES
_DROPPED: dict[str, Any] = {"body": None, "options": None, "unknown_ids": None}

logger = logging.getLogger(__name__)


def apply(versions: Versions, alias: Alias, batch: Sequence[Change], limits: Limits) -> None:
    """A batch that cannot be applied is halved, until the change at fault fails alone."""
    revision = versions.open_or_stale(alias.model_id)
    try:
        _apply_all(versions, alias, revision, batch, limits)
    except _PASSING:
        raise
    except Exception as error:
        if batch[1:]:
            return apply(versions, alias, batch[: len(batch) // 2], limits)
        problem = {
            "code": "internal_error",
            "detail": "This is a bug in nearmargin. The log has the cause.",
        }
        if isinstance(error, NearmarginError):
            problem = error.document
        else:
            logger.exception("A change failed")
        failure = batch[0], {"status": "failed", "error": problem} | _DROPPED
        detail = f"Change {batch[0].id} was not applied. {problem['detail']}"
        versions.commit(AliasUpdate(alias, changes=[failure], history=[("failed", detail)]))
    return None


def _apply_all(
    versions: Versions, alias: Alias, revision: Revision, batch: Sequence[Change], limits: Limits
) -> None:
    outcomes = Outcomes(versions, alias, limits)
    update, counts = AliasUpdate(alias, also=outcomes.write), Counter[str]()
    for change in batch:
        stored = change.options or {}
        asked, rows = parse(FeedbackOptions, stored["revision"]), revision.changed.rows
        edit = outcomes.edit(revision, _examples_of(change, asked, rows, limits), asked)
        logged = outcomes.remove(rows, edit, asked)
        outcomes.score(revision, edit)
        ending = {"status": "learning" if change.follow_up else "applied"} | _DROPPED
        ending["unknown_ids"] = edit.unknown_ids or None
        if asked.erase:  # kept until the models that hold these rows have been found
            ending["body"] = orjson.dumps([*ErasedRows.of(rows.take(edit.gone)).rows, *logged])
        counts.update(edit.counts)
        update.changes.append((change, ending))
        revision = revision.after(edit, limits, stored["record"])
    noun = "Changes" if len(batch) > 1 else "Change"
    numbers = ", ".join(str(change.id) for change in batch)
    done = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    update.history.append(("feedback", f"{noun} {numbers}: {done or 'no row changed'}."))
    versions.publish(update, revision)


def _examples_of(
    change: Change, asked: FeedbackOptions, rows: tables.Dataset, limits: Limits
) -> Examples | None:
    """It is read only now, since the alias may have moved to a model with other columns."""
    schema, classes = rows.schema, rows.target.labels
    table, _ = tables.read(change.body or b"", asked, limits, schema, rows_optional=True)
    if not table.rows:
        return None
    return rows.task.read_examples(table, asked, limits, schema, classes)
