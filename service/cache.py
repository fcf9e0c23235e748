"""Ready models in memory, the least recently used making way for others.

A request for a cached model touches neither the database nor the store, so it is answered in an
outage too. `refresh` finds out what other processes have deleted or moved.
"""

import os
import threading
from collections import OrderedDict
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple
from weakref import WeakValueDictionary

from engine.errors import ArtifactDamaged
from engine.model import Model
from engine.model.stored import artifact
from engine.reports.checks import with_warnings
from engine.updates import finished, revised
from engine.updates.deltas import rows_after
from service import metrics
from service.errors import NotFound
from service.registry import Aliases, Registry
from service.registry.registry import State
from service.settings import Settings
from service.storage import Store, text_models

_LEAST_MAPPED = 2**22  # bytes. A mapping holds descriptors, too many for thousands of small models
_OVERHEAD = 2**17  # bytes of Python objects in a model


class Served(NamedTuple):
    id: str
    model: Model


@dataclass
class _Entry:
    served: Served
    key: str
    size: int
    mapped: IO[bytes] | None
    written: int
    base: Model | None = None  # of a version, which keeps it in memory for the next
    made_by: str | None = None

    @property
    def is_intact(self) -> bool:
        """A mapped file that someone alters would alter the answers."""
        return not self.mapped or os.fstat(self.mapped.fileno()).st_mtime_ns == self.written


class _Deleted(Exception):
    """The model went while it was being opened."""


class ModelCache:
    def __init__(
        self, settings: Settings, registry: Registry, aliases: Aliases, store: Store
    ) -> None:
        self._registry, self._aliases, self._store = registry, aliases, store
        self._capacity, self._copies = settings.max_cache_bytes, settings.copies_dir
        self._shelf = settings.shelf
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._targets: dict[str, str] = {}  # the model's id, by alias
        self._wholes = WeakValueDictionary[str, Model]()  # by key
        self._size = self._forgotten = 0
        self._lock = threading.RLock()
        self._loads: dict[str, Future[Served | None]] = {}

    def peek(self, name: str) -> Served | None:
        """The model with this id or alias, if it can be had without blocking."""
        with self._lock:
            entry = self._entries.get(self._targets.get(name, name))
            if entry is None or not entry.is_intact:
                return None
            self._entries.move_to_end(entry.served.id)
        metrics.cache_hits.inc()
        return entry.served

    def get(self, name: str) -> Served:
        while (served := self.peek(name)) is None:
            forgotten, state = self._forgotten, self._registry.ready("model", name)
            if (served := self._load_once(state)) is not None:
                with self._lock:
                    if name != state.id and forgotten == self._forgotten:  # else it may have moved
                        self._targets[name] = state.id
                break
        return served

    def with_base(self, name: str) -> tuple[State, Model, Model]:
        """A model as the database now names it, and the whole one that its versions rest on."""
        while True:
            state = self._registry.ready("model", name)
            with suppress(NotFound, _Deleted):
                model = self.get(state.id).model
                return state, model, model if state.base is None else self._base(state)

    def publish(self, state: State, model: Model, base: Model) -> None:
        """A version that this process has just made, and moved its alias to."""
        self._admit(_version(state, model, base))
        self.forget(str(state.made_by))

    def open_artifact(self, name: str, scratch: Path) -> tuple[str, IO[bytes]]:
        """The model's id and its whole file, checked. The file outlasts a delete."""
        while True:
            state = self._registry.ready("model", name)
            with suppress(_Deleted):
                return state.id, self._joined(state, scratch) if state.base else self._checked(
                    state
                )

    def forget(self, name: str) -> None:
        with self._lock:
            self._forgotten += 1
            self._targets.pop(name, None)
            self._evict(name)

    def refresh(self) -> None:
        with self._lock:
            ids, targets = {*self._entries}, dict(self._targets)
        current = {alias.name: alias.model_id for alias in self._aliases.all()} if targets else {}
        moved = [name for name, model_id in targets.items() if current.get(name) != model_id]
        for name in (*moved, *ids - self._registry.states(ids).keys()):
            self.forget(name)

    def _load_once(self, state: State) -> Served | None:
        """Many first requests for one model share one load, and its failure too."""
        own: Future[Served | None] = Future()
        if (load := self._loads.setdefault(state.id, own)) is own:
            try:
                own.set_result(self.peek(state.id) or self._load(state))
            except Exception as error:
                own.set_exception(error)
            finally:
                del self._loads[state.id]
        return load.result()

    def _load(self, state: State) -> Served | None:
        """None if the model has been deleted meanwhile."""
        forgotten = self._forgotten
        self._evict(state.id)  # if it is there, it has been altered
        try:
            if state.base is None:
                entry = self._whole(state, str(state.artifact), state.checksum)
            else:
                base = self._base(state)
                entry = _version(state, self._applied(state, base), base)
        except _Deleted:
            return None
        self._admit(entry)
        if forgotten != self._forgotten and not self._registry.states([state.id]):
            self._evict(state.id)
        return entry.served

    def _base(self, state: State) -> Model:
        if (base := self._wholes.get(key := str(state.base))) is None:
            entry = self._whole(state, key, state.base_checksum)
            base = entry.served.model
            self._close(entry)
        return base

    def _applied(self, state: State, base: Model) -> Model:
        with self._checked(state) as file:
            return revised(base, *rows_after(base, artifact.read(file)["delta"]))

    def _joined(self, state: State, scratch: Path) -> IO[bytes]:
        """From the two files alone, so that it has the same bytes on every replica."""
        self._close(entry := self._whole(state, str(state.base), state.base_checksum, share=False))
        whole = with_warnings(finished(self._applied(state, entry.served.model)))
        with TemporaryDirectory(dir=scratch) as folder:
            artifact.save(whole, path := Path(folder, "model"))
            return path.open("rb")

    def _checked(self, state: State) -> IO[bytes]:
        file = self._open(state, key := str(state.artifact))
        try:
            artifact.verify(file, state.checksum)
        except ArtifactDamaged:
            file.close()
            raise
        finally:
            (self._copies / key).unlink(missing_ok=True)
        return file

    def _open(self, state: State, key: str) -> IO[bytes]:
        try:
            return self._store.open(key, self._copies / key)
        except FileNotFoundError:
            if self._registry.states([state.id]):
                raise ArtifactDamaged(
                    "The model's artifact is missing. Restore it, or train the model again."
                ) from None
            raise _Deleted from None

    def _whole(self, state: State, key: str, checksum: str | None, *, share: bool = True) -> _Entry:
        file, kept = self._open(state, key), None
        try:
            mapped = (stat := os.fstat(file.fileno())).st_size >= _LEAST_MAPPED
            model = artifact.read(file, checksum, mapped=mapped)["model"]
            if text_model := model.schema.text_model:
                text_models.restore(self._store, self._shelf, text_model.checksum)
                text_model.open()
            kept = file if mapped else None
        finally:
            if kept is None:
                file.close()
                (self._copies / key).unlink(missing_ok=True)
        if share:
            self._wholes[key] = model
        size = _size(model, stat.st_size)
        return _Entry(Served(state.id, model), key, size, kept, stat.st_mtime_ns)

    def _admit(self, entry: _Entry) -> None:
        metrics.cache_loads.inc()
        with self._lock:
            self._evict(entry.served.id)
            for other in [*self._entries.values()] if entry.made_by else ():
                if other.made_by == entry.made_by and other.served.id < entry.served.id:
                    self._evict(other.served.id)  # each version has its own copy of the rows
            while self._entries and self._size + entry.size > self._capacity:
                self._evict(next(iter(self._entries)))
            self._entries[entry.served.id] = entry
            self._grow(entry.size)

    def _evict(self, model_id: str) -> None:
        with self._lock:
            if (entry := self._entries.pop(model_id, None)) is not None:
                self._grow(-entry.size)
                self._close(entry)

    def _close(self, entry: _Entry) -> None:
        """Its model stays usable: a mapping outlasts its file."""
        if entry.mapped:
            entry.mapped.close()
            (self._copies / entry.key).unlink(missing_ok=True)

    def _grow(self, size: int) -> None:
        self._size += size
        metrics.cache_bytes.set(self._size)
        metrics.cache_models.set(len(self._entries))


def _version(state: State, model: Model, base: Model) -> _Entry:
    size = _size(
        model, model.predictor.data.values.nbytes + 2 * model.predictor.reference.points.nbytes
    )
    return _Entry(Served(state.id, model), str(state.artifact), size, None, 0, base, state.made_by)


def _size(model: Model, stored: int) -> int:
    """Beside the file: the indexes that some requests build, and one for each trial."""
    return (3 + len(model.holdout.trials)) * stored + _OVERHEAD
