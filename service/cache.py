"""Ready models in memory, the least recently used making way for others.

A request for a cached model touches neither the database nor the store, so it is answered in an
outage too. `refresh` finds out what other processes have deleted or moved.
"""

import threading
from collections import OrderedDict
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

from engine.model import Trained
from service import callers, metrics
from service.artifacts import Artifacts, Deleted
from service.errors import NotFound
from service.registry import Aliases, Registry
from service.registry.registry import State

_OVERHEAD = 2**17  # bytes of Python objects in a model


class Served(NamedTuple):
    id: str
    model: Trained


class _Entry(NamedTuple):
    served: Served
    key: str  # of its whole file, or its base's
    size: int
    project: str
    base: Trained | None = None  # of a version, which keeps it in memory for the next
    made_by: str | None = None  # qualified


class ModelCache:
    def __init__(
        self, capacity: int, registry: Registry, aliases: Aliases, artifacts: Artifacts
    ) -> None:
        self._capacity, self._artifacts = capacity, artifacts
        self._registry, self._aliases = registry, aliases
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._targets: dict[str, str] = {}  # the model's id, by qualified alias
        self._full_models = WeakValueDictionary[str, Trained]()  # by key
        self._size = self._forgotten = 0
        self._lock = threading.RLock()
        self._loads: dict[str, Future[Served | None]] = {}

    def peek(self, name: str) -> Served | None:
        """The model with this id or alias, if it can be had without blocking."""
        with self._lock:
            entry = self._entries.get(self._targets.get(callers.qualified(name), name))
            if entry is None or entry.project != callers.project():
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
                        self._targets[callers.qualified(name)] = state.id
                break
        return served

    def with_base(self, name: str) -> tuple[State, Trained, Trained]:
        """A model as the database now names it, and the whole one that its versions rest on."""
        while True:
            state = self._registry.ready("model", name)
            with suppress(NotFound, Deleted):
                model = self.get(state.id).model
                return state, model, model if state.base is None else self._base(state)

    def publish(self, state: State, model: Trained, base: Trained) -> None:
        """A version that this process has just made, and moved its alias to."""
        self._admit(_version(state, model, base))
        self.forget(str(state.made_by))

    def forget(self, name: str) -> None:
        self._forget(callers.qualified(name), name)

    def refresh(self) -> None:
        with self._lock:
            ids, targets = {*self._entries}, dict(self._targets)
        aliases = self._aliases.all() if targets else []
        current = {callers.qualified(each.name, each.project): each.model_id for each in aliases}
        moved = [name for name, model_id in targets.items() if current.get(name) != model_id]
        for name in (*moved, *ids - self._registry.states(ids).keys()):
            self._forget(name, name)

    def _forget(self, alias: str, model_id: str) -> None:
        with self._lock:
            self._forgotten += 1
            self._targets.pop(alias, None)
            self._evict(model_id)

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
        try:
            if state.base is None:
                model, size = self._load_full(state)
                served = Served(state.id, model)
                entry = _Entry(served, str(state.artifact), _size(model, size), state.project)
            else:
                base = self._base(state)
                entry = _version(state, self._artifacts.load_version(state, base), base)
        except Deleted:
            return None
        self._admit(entry)
        if forgotten != self._forgotten and not self._registry.states([state.id]):
            self._evict(state.id)
        return entry.served

    def _base(self, state: State) -> Trained:
        return self._full_models.get(str(state.base)) or self._load_full(state)[0]

    def _load_full(self, state: State) -> tuple[Trained, int]:
        model, size = self._artifacts.load_full(state)
        self._full_models[state.full_file.key] = model
        return model, size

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
                self._artifacts.drop_copy(entry.key)

    def _grow(self, size: int) -> None:
        self._size += size
        metrics.cache_bytes.set(self._size)
        metrics.cache_models.set(len(self._entries))


def _version(state: State, model: Trained, base: Trained) -> _Entry:
    size, alias = _size(model, model.nbytes), state.made_by and callers.qualified(state.made_by)
    return _Entry(Served(state.id, model), str(state.base), size, state.project, base, alias)


def _size(model: Trained, stored: int) -> int:
    return model.footprint(stored) + _OVERHEAD
