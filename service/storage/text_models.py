"""One copy of each sentence encoder in the store, from which every machine fills its own shelf."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

from service.storage.store import Store

PREFIX = "text-"


def is_key(key: str) -> bool:
    """Such a file is never swept: there are few, and a backup of the database may need any."""
    return key.startswith(PREFIX) and "." not in key


def keep(store: Store, shelf: Path, checksum: str) -> None:
    if not any(key == PREFIX + checksum for key, _ in store.list(PREFIX)):
        with (shelf / checksum).open("rb") as file:
            draft = _copied(file, shelf / checksum)
        try:
            store.put(PREFIX + checksum, draft)
        finally:
            draft.unlink(missing_ok=True)


def restore(store: Store, shelf: Path, checksum: str) -> None:
    """One that the store lacks is left for the engine to ask for."""
    shelf.mkdir(parents=True, exist_ok=True)
    if not (path := shelf / checksum).exists():
        with suppress(FileNotFoundError), store.open(PREFIX + checksum, path) as file:
            if not path.exists():  # a remote store has just put it there
                _copied(file, path).replace(path)


def _copied(file: IO[bytes], beside: Path) -> Path:
    draft = beside.with_suffix(f".{secrets.token_hex(4)}.part")
    with draft.open("wb") as copy:
        shutil.copyfileobj(file, copy)
    return draft
