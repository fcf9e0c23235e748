"""Applying an alias's queued changes, in order, as one new version."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from engine import tables
from engine.errors import ArtifactDamaged, NearmarginError
from engine.options import Limits, parse
from engine.updates import ChangedRows, Edit, Examples
from engine.updates.challenge import losses
from engine.updates.changes import encoders_of
from engine.updates.erasure import ErasedRows
from engine.updates.rows import sharing_ids
from service.errors import Unavailable
from service.live.options import FeedbackOptions
from service.live.versions import Parent, Versions
from service.registry import OUTAGES, Alias, Change
from service.registry.feedback import AliasUpdate, Stale

# These are no fault of a change, which waits for them to pass.
_PASSING = Stale, Unavailable, ArtifactDamaged, OSError, *OUTAGES
_DROPPED: dict[str, Any] = {"body": None, "options": None}

logger = logging.getLogger(__name__)


def apply(versions: Versions, alias: Alias, batch: Sequence[Change], limits: Limits) -> None:
    """A batch that cannot be applied is halved, until the change at fault fails alone."""
    parent = versions.parent(alias.model_id)
    try:
        _apply_all(versions, alias, parent, batch, limits)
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
    versions: Versions, alias: Alias, parent: Parent, batch: Sequence[Change], limits: Limits
) -> None:
    rows, update, fields = parent.rows, AliasUpdate(alias), dict[str, Any]()
    for change in batch:
        given = change.options or {}
        asked = parse(FeedbackOptions, given["revision"])
        edit = Edit.of(rows.rows, _examples_of(change, asked, rows, limits), asked)
        done = {"status": "learning" if change.follow_up else "applied"} | _DROPPED
        done |= _score(parent, rows, edit)
        if asked.erase:  # until the models that hold them have been found
            done["body"] = orjson.dumps(ErasedRows.of(rows.rows.take(edit.gone)).rows)
        update.changes.append((change, done))
        rows, fields = rows.after(edit, encoders_of(parent.base), limits), fields | given["record"]
    numbers = ", ".join(str(change.id) for change in batch)
    update.history.append(("feedback", f"Change{'s' * (len(batch) > 1)} {numbers}."))
    versions.publish(update, parent, rows, **fields)


def _examples_of(
    change: Change, asked: FeedbackOptions, rows: ChangedRows, limits: Limits
) -> Examples | None:
    """It is read only now, since the alias may have moved to a model with other columns."""
    schema, classes = rows.rows.schema, rows.rows.target.labels
    table, _ = tables.read(change.body or b"", asked, limits, schema, rows_optional=True)
    if not table.rows:
        return None
    return Examples.read(table, asked, limits, schema, classes)


def _score(parent: Parent, rows: ChangedRows, edit: Edit) -> dict[str, Any]:
    """A row that replaces another is no new example: the model has its twin."""
    if not len(added := edit.added):
        return {}
    known = rows.rows.take(edit.gone)
    new = added.take(np.delete(np.arange(len(added)), sharing_ids(added, known)))
    loss = float(losses(parent.model, new).sum())
    return {"task": added.target.task, "rows": len(new), "loss": loss}
