"""Ready models in memory, the least recently used making way for others."""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from engine import artifact
from engine.errors import ArtifactDamaged
from engine.model import Model
from service.errors import NotReady
from service.registry import Registry
from service.storage import Storage

_TRUST_SECONDS = 1.0  # how long a model is served before its record is read again


@dataclass
class _Entry:
    model: Model
    size: int
    checked: float


class ModelCache:
    def __init__(self, registry: Registry, storage: Storage, capacity: int) -> None:
        self._registry, self._storage, self._capacity = registry, storage, capacity
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._lock = threading.Lock()
        # Many first requests for one model load it once, and seldom hold up another model.
        self._loading = [threading.Lock() for _ in range(64)]

    def peek(self, model_id: str) -> Model | None:
        """The model if it can be had without blocking."""
        with self._lock:
            entry = self._entries.get(model_id)
            if entry is None or time.monotonic() - entry.checked > _TRUST_SECONDS:
                return None
            self._entries.move_to_end(model_id)
            return entry.model

    def get(self, model_id: str) -> Model:
        with self._loading_lock(model_id):
            path, checksum = self._locate(model_id)
            entry = self._entries.get(model_id) or self._load(path, checksum)
            entry.checked = time.monotonic()
            with self._lock:
                self._entries[model_id] = entry
                self._entries.move_to_end(model_id)
                excess = sum(kept.size for kept in self._entries.values()) - self._capacity
                while excess > 0 and len(self._entries) > 1:
                    excess -= self._entries.popitem(last=False)[1].size
            return entry.model

    def open_artifact(self, model_id: str) -> IO[bytes]:
        """The model's file, checked. It stays readable even if the model is deleted meanwhile."""
        path, checksum = self._locate(model_id)
        try:
            file = path.open("rb")
        except FileNotFoundError:
            raise _missing() from None
        try:
            artifact.verify(file, checksum)
        except ArtifactDamaged:
            file.close()
            raise
        return file

    def forget(self, model_id: str) -> None:
        with self._loading_lock(model_id), self._lock:
            self._entries.pop(model_id, None)

    def _loading_lock(self, model_id: str) -> threading.Lock:
        return self._loading[hash(model_id) % len(self._loading)]

    def _locate(self, model_id: str) -> tuple[Path, str | None]:
        status, checksum = self._registry.state("model", model_id)
        if status != "ready":
            raise NotReady.for_job("model", model_id, status)
        return self._storage.artifact(model_id), checksum

    def _load(self, path: Path, checksum: str | None) -> _Entry:
        try:
            with path.open("rb") as file:
                model = artifact.read(Model, file, checksum)
            # Beside the file: the rows in the learned space, and the indexes built on them.
            size = path.stat().st_size + 4 * model.reference.index.points.nbytes
        except FileNotFoundError:
            raise _missing() from None
        return _Entry(model, size, time.monotonic())


def _missing() -> ArtifactDamaged:
    return ArtifactDamaged("The model's artifact is missing. Restore it, or train the model again.")
