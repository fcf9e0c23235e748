"""One copy of each sentence encoder in the store, from which each machine fills its directory."""

import secrets
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from service.storage.store import Store, open_copy

PREFIX = "text-"


def is_key(key: str) -> bool:
    """Such a file is never swept: there are few, and a backup of the database may need any."""
    return key.startswith(PREFIX) and "." not in key


def keep(store: Store, directory: Path, checksum: str) -> None:
    if checksum not in _checksums(store):
        draft = directory / f"{checksum}.{secrets.token_hex(4)}.part"  # `put` may move its source
        try:
            store.put(PREFIX + checksum, shutil.copyfile(directory / checksum, draft))
        finally:
            draft.unlink(missing_ok=True)


def restore(store: Store, directory: Path, checksum: str) -> None:
    """One that the store lacks is left for the engine to ask for."""
    if not (path := directory / checksum).exists():
        with suppress(FileNotFoundError), store.open(PREFIX + checksum, path) as file:
            open_copy(path, partial(shutil.copyfileobj, file)).close()


def restore_all(store: Store, directory: Path) -> None:
    """For a job, which may ask for any of them by its name."""
    for checksum in _checksums(store):
        restore(store, directory, checksum)


def _checksums(store: Store) -> list[str]:
    return [key.removeprefix(PREFIX) for key, _ in store.list(PREFIX) if is_key(key)]
