"""Opening the files that a record names."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from engine.errors import ArtifactDamaged
from engine.model import Trained
from engine.model.delta import Delta
from engine.stored import artifact
from engine.updates.deltas import rows_after
from service.parts import tables_in
from service.registry import Record, Registry
from service.registry.registry import State
from service.scratch import Scratch, turn_at
from service.settings import Settings
from service.storage import Store, text_models
from service.storage.store import open_copy

_LEAST_MAPPED = 2**22  # bytes. A mapping holds descriptors, too many for thousands of small models
_TRUST = 100  # a check of a model's files stands for this many times as long as it took


class Deleted(Exception):
    """The model went while it was being opened."""


class Artifacts:
    def __init__(
        self, settings: Settings, registry: Registry, store: Store, scratch: Scratch
    ) -> None:
        self._settings, self._registry = settings, registry
        self._store, self._scratch = store, scratch
        self._checks: dict[str, tuple[float, str | None]] = {}  # until when, and any damage, by id

    def load_full(self, state: State) -> tuple[Trained, int]:
        """The model, or the base of a version, and the size of its file."""
        key, checksum = state.full_file
        shared = False
        try:
            with self._open(state, key) as file:
                size = os.fstat(file.fileno()).st_size
                with (copy := size >= _LEAST_MAPPED and self._copy(file, key)) or file as source:
                    model = artifact.read(source, checksum, mapped=bool(copy))["model"]
            shared = bool(copy) and self._settings.processes > 1
        finally:
            if not shared:
                self.drop_copy(key)
        if text_model := model.schema.text_model:
            text_models.restore(self._store, self._settings.encoder_dir, text_model.checksum)
            text_model.open()
        return model, size

    def load_version(self, state: State, base: Trained) -> Trained:
        return base.task.revised(base, *rows_after(base, self.delta(state)))

    def contents(self, key: str, checksum: str | None = None) -> dict[str, Any]:
        """What any stored file holds. It is neither cached nor made ready to answer."""
        with self._scratch.file() as copy, self._store.open(key, copy) as file:
            return artifact.read(file, checksum)

    def delta(self, state: State) -> Delta:
        """What a version adds to its base."""
        with self._verified(state, str(state.artifact), state.checksum) as file:
            return artifact.read(file)["delta"]

    def answers(self, parts: Iterable[Record]) -> Iterator[pa.Table]:
        """Those of a batch's parts, one in memory at a time."""
        for part in parts:
            yield from tables_in(self.contents(str(part.artifact), part.checksum))

    def download(self, name: str) -> tuple[str, IO[bytes]]:
        """The model's id and its whole file, checked. The file outlasts a delete. A version's is
        made from its two files alone, so that it has the same bytes on every replica."""
        while True:
            state = self._registry.ready("model", name)
            with suppress(Deleted):
                if state.base is None:
                    return state.id, self._verified(state, str(state.artifact), state.checksum)
                version = self.load_version(state, self.load_full(state)[0])
                model = version.task.with_warnings(version.task.rebuilt(version))
                with self._scratch.file() as path:
                    artifact.save(model, path)
                    return state.id, path.open("rb")

    def verify(self, state: State) -> None:
        """Raises `ArtifactDamaged` unless another replica could load it from the store."""
        with suppress(Deleted):
            for key, checksum in (
                (state.artifact, state.checksum),
                (state.base, state.base_checksum),
            ):
                if key is not None:
                    self._verified(state, key, checksum).close()

    def damage(self, state: State) -> str | None:
        """What `verify` lately said. However often it is asked, it takes little of the time."""
        started = time.monotonic()
        self._checks = {key: c for key, c in [*self._checks.items()] if c[0] > started}
        if (check := self._checks.get(state.id)) is None:
            found = None
            try:
                self.verify(state)
            except ArtifactDamaged as error:
                found = str(error)
            check = self._checks[state.id] = started + _TRUST * (time.monotonic() - started), found
        return check[1]

    def drop_copy(self, key: str) -> None:
        """Its model stays usable: a mapping outlasts its file's name."""
        with suppress(OSError):
            (self._settings.copies_dir / key).unlink()

    def _copy(self, file: IO[bytes], key: str) -> IO[bytes] | None:
        """The store's own file is never mapped: restoring a backup over it would cut it short for
        an instant, which kills the process with SIGBUS. None if the disk has no room for a copy."""
        folder = self._settings.copies_dir
        with suppress(OSError), turn_at(folder):
            return open_copy(folder / key, partial(shutil.copyfileobj, file))
        return None

    def _verified(self, state: State, key: str, checksum: str | None) -> IO[bytes]:
        with self._scratch.file() as path:
            file = self._open(state, key, path)
        try:
            artifact.verify(file, checksum)
        except ArtifactDamaged:
            file.close()
            raise
        return file

    def _open(self, state: State, key: str, copy: Path | None = None) -> IO[bytes]:
        try:
            return self._store.open(key, copy or self._settings.copies_dir / key)
        except FileNotFoundError:
            if self._registry.states([state.id]):
                raise ArtifactDamaged(
                    "The model's artifact is missing. Restore it, or train the model again."
                ) from None
            raise Deleted from None
