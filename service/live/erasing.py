"""The start and the end of an erasure. Between them, a job learns the model again."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cache
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Engine

from engine.errors import ArtifactDamaged
from engine.inference import EVIDENCE
from engine.inference.table import cell_text
from engine.tables import Dataset, Label
from engine.updates.erasure import ErasedRow, ErasedRows
from service.artifacts import Deleted
from service.errors import InUse, NotFound
from service.jobs.files import release
from service.live.versions import Versions, alias_tag
from service.registry import ACTIVE, Alias, Aliases, Batches, Change, Record
from service.registry.erasures import Erasures
from service.registry.feedback import AliasUpdate, Stale
from service.registry.registry import State
from service.registry.scrubbing import rewrite
from service.storage import job_of, upload_key

_WITHDRAWN = {
    "code": "not_ready",
    "detail": "The batch may have held rows that were erased, so it was withdrawn. Send it again.",
}


class _Holds(IntEnum):
    NO = 0
    PERHAPS = 1  # enough to name a model, but not to delete it
    YES = 2


def refuse_if_held(versions: Versions, aliases: Aliases, name: str, rows: Dataset) -> None:
    """Another alias that serves these rows, from the same columns, would go on doing so."""
    erased, holders = ErasedRows.of(rows), []
    for other in aliases.all() if len(rows) else ():
        with suppress(NotFound):
            features = versions.registry.get("model", other.name).outcome["data"]["features"]
            if other.name != name and [each["name"] for each in features] == rows.schema.names:
                _, *models = versions.cache.with_base(other.name)
                if any(erased.are_among(model.rows()) for model in models):
                    holders.append(repr(other.name))
    if holders:
        raise InUse(
            f"These rows are also under the alias {', '.join(holders)}. Delete that alias, or move "
            "it to a model without them, and then erase them."
        )


def finish_erasures(versions: Versions, database: Engine, alias: Alias) -> None:
    """Once the alias serves a model that never saw the rows, delete all that is left of them."""
    if not (changes := versions.feedback.with_status(alias.name, "erasing")):
        return
    for change in (each for each in changes if each.held_by is None):
        _delete_holders(versions, database, alias, change)
    done: dict[str, Any] = {"status": "applied"}
    update = AliasUpdate(alias)
    try:
        _delete_files(versions, alias, changes)
    except InUse as refusal:
        done = {"status": "failed", "error": refusal.document}
        update.history = [("failed", str(refusal))]
    if rewrite(database, "changes", "moves", "records", "log", "scores"):
        update.changes = [(change, done) for change in changes]
        versions.commit(update)


def _delete_holders(versions: Versions, database: Engine, alias: Alias, change: Change) -> None:
    """Only models that the alias has served or made are its own to delete."""
    erasures = Erasures(database)
    own, relatives = erasures.served_or_made_by(alias.name), erasures.relatives(alias)
    states = versions.registry.states(erasures.models())
    if alias.model_id not in states:  # pruned, since the alias has moved on
        raise Stale
    rows = [ErasedRow(**row) for row in orjson.loads(erasures.erased_rows(change) or b"[]")]
    earlier_versions = own & relatives & states.keys()
    erased = ErasedRows(rows or [*_removed_earlier(versions, alias, earlier_versions)])
    clean = states[alias.model_id].full_file.key  # and so is every version that rests on it
    ids = [row.id for row in erased.rows if row.id is not None]
    _withdraw_batches(versions, Batches(database), own, clean, ids)

    @cache
    def file_holds(key: str, *, related: bool) -> _Holds:
        return _holding(versions.artifacts.contents(key), erased, related=related)

    holding = {}
    for state in (each for each in states.values() if each.full_file.key != clean):
        related = state.id in relatives
        try:
            holding[state.id] = max(file_holds(key, related=related) for key in _files(state))
        except (FileNotFoundError, ArtifactDamaged):
            if versions.registry.states([state.id]).get(state.id) != state:  # its job has ended
                raise Stale from None
            holding[state.id] = _Holds.YES if related else _Holds.PERHAPS
    doomed = [model for model in own if holding.get(model) == _Holds.YES]
    erasures.delete(change, ids, doomed, [model for model, holds in holding.items() if holds])
    for model in doomed:
        versions.cache.forget(model)
    release(versions.store, versions.registry, *doomed)


def _withdraw_batches(
    versions: Versions, batches: Batches, models: set[str], clean: str, ids: list[Label]
) -> None:
    """Of those sent to these models before the `clean` base was made: any that is still at work,
    that shows training rows, or that answers for one of the ids."""
    spelled = pa.array(map(cell_text, ids), pa.string())

    def holds(batch: Record) -> bool:
        evidence = (EVIDENCE[name] for name in batch.options.get("include", []))
        if batch.status in ACTIVE or any(kind.discloses_rows for kind in evidence):
            return True
        with suppress(FileNotFoundError, ArtifactDamaged):
            tables = versions.artifacts.answers(batches.parts(batch.id))
            columns = (
                table["id"].cast(pa.string()) for table in tables if "id" in table.schema.names
            )
            return any(pc.any(pc.is_in(column, spelled)).as_py() for column in columns)
        return True

    for batch in batches.holding_rows():
        if batch.parent in models and batch.outcome["base"] != clean and holds(batch):
            batches.withdraw(batch.id, _WITHDRAWN)
            release(versions.store, versions.registry, batch.id, batch.outcome["base"])


def _removed_earlier(versions: Versions, alias: Alias, earlier: set[str]) -> Iterator[ErasedRow]:
    """For an erasure that names no rows."""
    kept = versions.open_or_stale(alias.model_id).changed.rows.numbers
    for model_id in earlier - {alias.job}:
        with suppress(NotFound, Deleted, ArtifactDamaged):
            for model in versions.cache.with_base(model_id)[1:]:
                yield from ErasedRows.of(model.rows().among(kept, invert=True)).rows


def _files(state: State) -> list[str]:
    own = upload_key(state.id) if state.status in ACTIVE else state.artifact
    return [key for key in (own, state.base) if key]


def _holding(parts: dict[str, Any], erased: ErasedRows, *, related: bool) -> _Holds:
    """Of a file: a whole model, a version's delta, or a job's rows."""
    if model := parts.get("model"):
        if related and model.removed:  # it learned from rows that it no longer lists
            return _Holds.YES
        rows = model.rows()
    else:
        rows = parts["delta"].added if "delta" in parts else parts["data"]
    if erased.are_among(rows):
        return _Holds.YES
    if erased.share_ids_with(rows):  # among relatives, an id always means the same row
        return _Holds.YES if related else _Holds.PERHAPS
    return _Holds.NO


def _delete_files(versions: Versions, alias: Alias, erasures: Sequence[Change]) -> None:
    keys, tag = [key for key, _ in versions.store.list("m_")], alias_tag(alias.name)
    # No version that is under way can now be published, so one with no record is an orphan.
    token = secrets.token_hex(8)
    versions.commit(AliasUpdate(alias, settings={"version": token}))
    alias.version, recorded = token, versions.registry.states({job_of(key) for key in keys})
    # An upload or another alias's version may be just ahead of its record. No job's artifact is.
    orphans = [k for k in keys if job_of(k) not in recorded and (tag in k or ".worker-" in k)]
    uploads = [upload_key(str(change.job)) for change in erasures]
    for key in {*orphans, *uploads} - versions.registry.needed(orphans):
        versions.store.delete(key)
    versions.store.destroy_deleted(versions.registry.needed)
