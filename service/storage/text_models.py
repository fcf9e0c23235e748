"""One copy of each sentence encoder in the store, from which every machine fills its own shelf."""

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


def keep(store: Store, shelf: Path, checksum: str) -> None:
    if not any(key == PREFIX + checksum for key, _ in store.list(PREFIX)):
        draft = shelf / f"{checksum}.{secrets.token_hex(4)}.part"  # since `put` may move its source
        try:
            store.put(PREFIX + checksum, shutil.copyfile(shelf / checksum, draft))
        finally:
            draft.unlink(missing_ok=True)


def restore(store: Store, shelf: Path, checksum: str) -> None:
    """One that the store lacks is left for the engine to ask for."""
    if not (path := shelf / checksum).exists():
        with suppress(FileNotFoundError), store.open(PREFIX + checksum, path) as file:
            open_copy(path, partial(shutil.copyfileobj, file)).close()
