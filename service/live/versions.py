"""Making an alias's next version, and tidying up after it."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
from sqlalchemy.exc import IntegrityError

from engine.model import Model, TrainingOptions
from engine.options import parse
from engine.reports.checks import with_warnings
from engine.stored import artifact
from engine.updates import ChangedRows, revised
from engine.updates.deltas import delta_between
from service.artifacts import Artifacts
from service.cache import ModelCache
from service.errors import NotFound
from service.jobs.files import release
from service.registry import Feedback, Record, Registry, new_id
from service.registry.feedback import AliasUpdate, Stale
from service.registry.records import now
from service.registry.registry import State
from service.scratch import Scratch
from service.storage import Store, artifact_key


class Parent(NamedTuple):
    record: Record
    state: State
    model: Model
    base: Model

    @property
    def rows(self) -> ChangedRows:
        """The record has the options as they were asked, which an artifact of format 1 lacks."""
        return ChangedRows(self.model.rows(), parse(TrainingOptions, self.record.options))

    def child(self, alias: str, task: str, options: TrainingOptions, **fields: Any) -> Record:
        inherited = {"name": self.record.name, "caller_metadata": self.record.caller_metadata}
        own = {"id": new_id("model"), "kind": "model", "task": task, "parent": self.record.id}
        base = dict(zip(("base", "base_checksum"), self.state.full_file, strict=True))
        fields = inherited | base | fields
        return Record(**own, made_by=alias, options=options.model_dump(), **fields)


@dataclass(frozen=True)
class Versions:
    registry: Registry
    feedback: Feedback
    store: Store
    artifacts: Artifacts
    cache: ModelCache
    scratch: Scratch

    def parent(self, model_id: str) -> Parent:
        try:
            return Parent(self.registry.get("model", model_id), *self.cache.with_base(model_id))
        except NotFound:  # pruned, since the alias has moved on
            raise Stale from None

    def publish(
        self, update: AliasUpdate, parent: Parent, rows: ChangedRows, **fields: Any
    ) -> None:
        """Take a update that moves its alias to a new version with these rows."""
        model, alias, started = with_warnings(revised(parent.base, *rows)), update.alias.name, now()
        ready = {
            "status": "ready",
            "stage": "done",
            "fraction": 1.0,
            "outcome": plain(model.outcome),
        }
        ready |= {"created_at": started, "started_at": started, "finished_at": now()}
        version = parent.child(alias, "delta", rows.options, **ready, **fields)
        version.artifact = artifact_key(version.id, alias_tag(alias))
        version.checksum = self.put(version.artifact, parent, rows)
        update.version, update.model_id = version, version.id
        self.commit(update)
        self.cache.publish(
            State(*(getattr(version, key) for key in State._fields)), model, parent.base
        )

    def put(self, key: str, parent: Parent, rows: ChangedRows) -> str:
        """Store these rows' delta, and give its checksum."""
        with self.scratch.file() as path:
            checksum = artifact.write(path, delta=delta_between(parent.base, rows))
            self.store.put(key, path)
        return checksum

    def commit(self, update: AliasUpdate) -> None:
        """If the database fails, the update may yet stand, so its file is left for the sweep."""
        for _, values in update.changes:
            if values["status"] != "failed" and update.model_id:
                values["model_id"] = update.model_id
        try:
            self.feedback.commit(update)
        except (Stale, NotFound, IntegrityError):  # or a model that it needs has been deleted
            if update.version is not None:
                self.store.discard(update.version.id)
            raise Stale from None
        if update.model_id is not None:
            release(self.store, self.registry, *self.feedback.prune(update.alias))


def alias_tag(alias: str) -> str:
    """In the key of each of its versions, so that even an orphan can be erased."""
    return f"alias-{hashlib.sha256(alias.encode()).hexdigest()[:16]}"


def plain(value: Any) -> Any:
    return orjson.loads(orjson.dumps(value))
