"""The ledger through which the jobs on one machine share its memory, whoever started them.

Each job in progress has a file, which holds its resident bytes and is named by when it began. Its
worker locks the file, and the system unlocks it however the worker ends.
"""

import fcntl
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

_DIGITS = 20


def create_ledger(folder: Path) -> None:
    """It lies among everyone's temporary files, where another user could have made it first."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{folder} is another user's. Set NEARMARGIN_LEDGER_DIR.")


class LedgerEntry:
    """One job's, for as long as the `with` block lasts."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{time.time_ns():0{_DIGITS}}-{secrets.token_hex(4)}.job"

    def __enter__(self) -> Self:
        create_ledger(self._path.parent)
        draft = self._path.with_suffix(".part")  # an unlocked entry would be taken for a dead one
        self._file = draft.open("wb", buffering=0)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        draft.replace(self._path)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self._path.unlink(missing_ok=True)

    def record(self, size: int) -> None:
        os.pwrite(self._file.fileno(), f"{size:{_DIGITS}}".encode(), 0)

    def fits(self, size: int, capacity: int) -> bool:
        """Earlier jobs come first, so the earliest always goes on."""
        earlier = [path for path in self._path.parent.glob("*.job") if path < self._path]
        taken = sum(map(_recorded, earlier))
        return not taken or taken + size <= capacity


def _recorded(entry: Path) -> int:
    """A dead worker's entry is removed."""
    with suppress(FileNotFoundError), entry.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read() or 0)
        entry.unlink()
    return 0
