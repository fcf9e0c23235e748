"""Making an alias's next version, and tidying up after it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy.exc import IntegrityError

from service.artifacts import Artifacts
from service.cache import ModelCache
from service.callers import qualified
from service.errors import NotFound
from service.jobs.files import release
from service.registry import Feedback, History, Log, Registry
from service.registry.feedback import AliasUpdate, Stale
from service.registry.records import now
from service.registry.registry import State
from service.revisions import Revision
from service.scratch import Scratch
from service.storage import Store, artifact_key


@dataclass(frozen=True)
class Versions:
    registry: Registry
    feedback: Feedback
    history: History
    log: Log
    store: Store
    artifacts: Artifacts
    cache: ModelCache
    scratch: Scratch

    def open(self, name: str) -> Revision:
        """Start a revision of the model with this id or alias."""
        while True:
            state, model, base = self.cache.with_base(name)
            with suppress(NotFound):  # the alias has just moved on, and pruned this version
                record = self.registry.get("model", state.id)
                return Revision.of(record, model, base, state.full_file)

    def open_or_stale(self, model_id: str) -> Revision:
        """For a model that an alias named when it was read, and may since have pruned."""
        try:
            return self.open(model_id)
        except NotFound:
            raise Stale from None

    def publish(self, update: AliasUpdate, revision: Revision) -> None:
        """Commit an update that moves its alias to this revision, as a version that is ready."""
        started = now()
        version = revision.record("delta", made_by=update.alias.name)
        version.status, version.stage, version.fraction = "ready", "done", 1.0
        version.created_at = version.started_at = started
        version.finished_at = now()
        version.artifact = artifact_key(version.id, alias_tag(update.alias.name))
        version.checksum = self.put(version.artifact, revision)
        update.version, update.model_id = version, version.id
        self.commit(update)
        state = State(**{field: getattr(version, field) for field in State._fields})
        self.cache.publish(state, revision.model, revision.base)

    def put(self, key: str, revision: Revision) -> str:
        """Store its delta, and give the checksum."""
        with self.scratch.file() as path:
            checksum = revision.write(path)
            self.store.put(key, path)
        return checksum

    def commit(self, update: AliasUpdate) -> None:
        """After a database failure it may yet be committed, so its file is left for the sweep."""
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
    return f"alias-{hashlib.sha256(qualified(alias).encode()).hexdigest()[:16]}"
