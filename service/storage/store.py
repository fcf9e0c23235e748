"""What every store does. A file is written once, whole, under a key that starts with its job's id,
or for a text model holds its checksum.

A store that is down raises `Unavailable`, and a key that it lacks `FileNotFoundError`.
"""

import logging
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from service.errors import Unavailable

logger = logging.getLogger(__name__)


def upload_key(job_id: str) -> str:
    return f"{job_id}.rows"


def artifact_key(job_id: str, claim: str) -> str:
    """Each run of a job has its own, so that a late run cannot touch a published artifact."""
    return f"{job_id}.{claim}.joblib"


def job_of(key: str) -> str:
    return key.partition(".")[0]


def open_copy(copy: Path, write: Callable[[IO[bytes]], object]) -> IO[bytes]:
    """The local file at `copy`. If there is none, `write` makes it, whole or not at all."""
    with suppress(FileNotFoundError):
        return copy.open("rb")
    copy.parent.mkdir(parents=True, exist_ok=True)
    draft = copy.with_name(f"{copy.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("wb") as file:
            write(file)
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)
    return open_copy(copy, write)  # another process may have just removed it


class Store(ABC):
    @abstractmethod
    def create(self) -> None:
        """Make the place for the files, if there is none."""

    @abstractmethod
    def ping(self) -> None:
        """Raises `Unavailable` if it does not answer, and `OSError` if its disk is at fault."""

    @abstractmethod
    def put(self, key: str, source: Path) -> None:
        """Store a local file durably. The source may be gone afterwards."""

    @abstractmethod
    def open(self, key: str, copy: Path) -> IO[bytes]:
        """A local file. A remote store keeps it at `copy`, for the caller to remove."""

    @abstractmethod
    def list(self, prefix: str = "") -> Iterator[tuple[str, float]]:
        """Each key, and the time when it was written."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    def destroy_deleted(self, needed: Callable[[Collection[str]], set[str]]) -> None:  # noqa: B027
        """Destroy any copies that it has kept of deleted files, or raise `InUse`. A file that is
        still `needed` was deleted by someone else, and its copies are left for a restore."""

    def discard(self, prefix: str) -> None:
        """Delete each key that starts so. What an outage leaves behind is swept later."""
        try:
            for key, _ in self.list(prefix):
                self.delete(key)
        except (Unavailable, OSError):
            logger.warning("Files were left for the sweep", extra={"job_id": job_of(prefix)})
