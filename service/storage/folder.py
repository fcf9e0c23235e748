"""A store in a folder."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from service.errors import Unavailable
from service.permissions import make_private
from service.scratch import check_writable
from service.storage.store import Store


class Folder(Store):
    def __init__(self, root: Path) -> None:
        self._root = root

    def create(self) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        make_private(self._root)
        _sync(self._root.parent)
        self.ping()

    def ping(self) -> None:
        self._check_mounted()
        check_writable(self._root)

    def _check_mounted(self) -> None:
        if not self._root.is_dir():
            raise Unavailable("The store's folder is not there. It may not be mounted.")

    def put(self, key: str, source: Path) -> None:
        self._check_mounted()
        draft = self._root / f"{key}.{secrets.token_hex(4)}.part"  # a move across disks is a copy
        try:
            shutil.move(source, draft)
            _sync(draft)
            draft.replace(self._root / key)
        finally:
            draft.unlink(missing_ok=True)
        _sync(self._root)

    def open(self, key: str, copy: Path) -> IO[bytes]:
        self._check_mounted()
        return (self._root / key).open("rb")

    def list(self, prefix: str = "") -> Iterator[tuple[str, float]]:
        for path in self._root.glob(f"{prefix}*"):
            with suppress(FileNotFoundError):
                yield path.name, path.stat().st_mtime

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)


def _sync(path: Path) -> None:
    """Make a file, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
