"""Each process's own folder for files in flight.

A process locks its folder, and the system unlocks it however the process ends. So the next one to
start can tell which folders were left behind.
"""

import fcntl
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path


class Scratch:
    def __init__(self, root: Path, role: str) -> None:
        self.name = f"{role}-{secrets.token_hex(8)}"
        self.path = root / self.name
        self.dead: list[str] = []  # the names of the earlier processes whose folders this removed
        root.mkdir(parents=True, exist_ok=True)
        turn = _locked(root, fcntl.LOCK_EX)  # or a new folder could be swept before it is locked
        try:
            for folder in root.glob(f"{role}-*"):
                with suppress(BlockingIOError, FileNotFoundError):
                    os.close(_locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
                    shutil.rmtree(folder, ignore_errors=True)
                    self.dead.append(folder.name)
            self.path.mkdir()
            _locked(self.path, fcntl.LOCK_EX)
        finally:
            os.close(turn)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def _locked(folder: Path, how: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
