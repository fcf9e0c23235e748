"""Each process's own folder for files in flight.

A process locks its folder, and the system unlocks it however the process ends. So the next one to
start can tell which folders were left behind.
"""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

_PROBE = bytes(2**16)


class Scratch:
    def __init__(self, root: Path, role: str) -> None:
        self.name = f"{role}-{secrets.token_hex(8)}"
        self._path = root / self.name
        self._litter: set[Path] = set()
        self.dead: list[str] = []  # the names of the earlier processes whose folders this removed
        with turn_at(root):
            for folder in root.glob(f"{role}-*"):
                with suppress(BlockingIOError, FileNotFoundError):
                    os.close(_locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
                    shutil.rmtree(folder, ignore_errors=True)
                    self.dead.append(folder.name)

    @property
    def path(self) -> Path:
        """It is made again whenever someone has removed it."""
        if not self._path.is_dir():
            # Without the turn, a new folder could be swept before it is locked.
            with turn_at(self._path.parent), suppress(FileExistsError):
                self._path.mkdir()
                _locked(self._path, fcntl.LOCK_EX)
        return self._path

    @contextmanager
    def file(self) -> Iterator[Path]:
        """A new name, for a file or a folder. It is deleted at the end of the block, with any
        draft whose name starts with it."""
        path = self.path / secrets.token_hex(8)
        try:
            yield path
        finally:
            self._litter.add(path)
            self.tidy()

    def tidy(self) -> None:
        """What a read-only disk would not let go of is tried again."""
        for path in [*self._litter]:
            with suppress(OSError):
                for each in path.parent.glob(f"{path.name}*"):
                    shutil.rmtree(each) if each.is_dir() else each.unlink()
                self._litter.discard(path)

    def remove(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)


def check_writable(folder: Path) -> None:
    """Raises `OSError` if it is missing, read-only or full."""
    with TemporaryFile(dir=folder) as file:
        file.write(_PROBE)


@contextmanager
def turn_at(folder: Path) -> Iterator[None]:
    """One thread of one process at a time. The folder is made if it is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = _locked(folder, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(descriptor)


def _locked(folder: Path, how: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
