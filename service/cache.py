"""Ready models in memory, the least recently used making way for others.

A request for a cached model touches neither the database nor the store, so it is answered in an
outage too. `refresh` finds out what other processes have deleted or moved.
"""

import os
import threading
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass
from typing import IO, NamedTuple

from engine.errors import ArtifactDamaged
from engine.model import Model
from engine.model.stored import artifact
from service import metrics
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

    @property
    def is_intact(self) -> bool:
        """A mapped file that someone alters would alter the answers."""
        return not self.mapped or os.fstat(self.mapped.fileno()).st_mtime_ns == self.written


class ModelCache:
    def __init__(
        self, settings: Settings, registry: Registry, aliases: Aliases, store: Store
    ) -> None:
        self._registry, self._aliases, self._store = registry, aliases, store
        self._capacity, self._copies = settings.max_cache_bytes, settings.copies_dir
        self._shelf = settings.shelf
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._targets: dict[str, str] = {}  # the model's id, by alias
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

    def open_artifact(self, name: str) -> tuple[str, IO[bytes]]:
        """The model's id and its file, checked. The file outlasts a delete."""
        while (file := self._open(state := self._registry.ready("model", name))) is None:
            pass
        try:
            artifact.verify(file, state.checksum)
        except ArtifactDamaged:
            file.close()
            raise
        finally:
            (self._copies / str(state.artifact)).unlink(missing_ok=True)
        return state.id, file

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
        if (file := self._open(state)) is None:
            return None
        entry = self._read(state, file)
        if text_model := entry.served.model.schema.text_model:
            text_models.restore(self._store, self._shelf, text_model.checksum)
            text_model.open()
        self._admit(entry)
        if forgotten != self._forgotten and not self._registry.states([state.id]):
            self._evict(state.id)
        return entry.served

    def _open(self, state: State) -> IO[bytes] | None:
        try:
            return self._store.open(str(state.artifact), self._copies / str(state.artifact))
        except FileNotFoundError:
            if self._registry.states([state.id]):
                raise ArtifactDamaged(
                    "The model's artifact is missing. Restore it, or train the model again."
                ) from None
            return None

    def _read(self, state: State, file: IO[bytes]) -> _Entry:
        stat, key, kept = os.fstat(file.fileno()), str(state.artifact), None
        try:
            mapped = stat.st_size >= _LEAST_MAPPED
            model = artifact.read(file, state.checksum, mapped=mapped)["model"]
            kept = file if mapped else None
        finally:
            if kept is None:
                file.close()
                (self._copies / key).unlink(missing_ok=True)
        # Beside the file: the indexes that some requests build, and one for each trial.
        size = (3 + len(model.holdout.trials)) * stat.st_size + _OVERHEAD
        return _Entry(Served(state.id, model), key, size, kept, stat.st_mtime_ns)

    def _admit(self, entry: _Entry) -> None:
        metrics.cache_loads.inc()
        with self._lock:
            while self._entries and self._size + entry.size > self._capacity:
                self._evict(next(iter(self._entries)))
            self._entries[entry.served.id] = entry
            self._grow(entry.size)

    def _evict(self, model_id: str) -> None:
        with self._lock:
            if (entry := self._entries.pop(model_id, None)) is not None:
                self._grow(-entry.size)
                if entry.mapped:
                    entry.mapped.close()
                    (self._copies / entry.key).unlink(missing_ok=True)

    def _grow(self, size: int) -> None:
        self._size += size
        metrics.cache_bytes.set(self._size)
        metrics.cache_models.set(len(self._entries))
