"""The tables."""

import base64
import re
import secrets
import time
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Kind = Literal["model", "comparison"]
Status = Literal["queued", "running", "ready", "failed", "cancelled"]
ACTIVE: tuple[Status, ...] = ("queued", "running")
ID = re.compile(r"[a-z]_[0-9a-v]{24}")
ALIAS = re.compile(rf"(?!{ID.pattern}$)[A-Za-z0-9][A-Za-z0-9._-]{{0,127}}")


def new_id(kind: Kind) -> str:
    """An id that sorts by its time of creation."""
    raw = time.time_ns().to_bytes(8) + secrets.token_bytes(7)
    return f"{kind[0]}_{base64.b32hexencode(raw).decode().lower()}"


def now() -> datetime:
    """In UTC. The zone is left off, since SQLite would not keep it."""
    return datetime.now(UTC).replace(tzinfo=None)


class Base(DeclarativeBase):
    pass


class Record(Base):
    """One for each job. It stays as the record of what the job made."""

    __tablename__ = "records"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[Kind] = mapped_column(String)
    task: Mapped[str]  # its function in `service.tasks`
    parent: Mapped[str | None]  # which it outlives
    request_key: Mapped[str | None] = mapped_column(index=True, unique=True)  # Idempotency-Key
    request_digest: Mapped[str | None]
    name: Mapped[str | None] = mapped_column(index=True)
    status: Mapped[Status] = mapped_column(String, index=True, default="queued")
    options: Mapped[dict[str, Any]] = mapped_column(JSON)
    caller_metadata: Mapped[dict[str, Any]] = mapped_column("metadata", JSON)
    outcome: Mapped[dict[str, Any]] = mapped_column(JSON)
    error: Mapped[dict[str, str] | None] = mapped_column(JSON)
    fraction: Mapped[float] = mapped_column(Double, default=0.0)
    stage: Mapped[str] = mapped_column(default="queued")
    claim: Mapped[str | None]  # names the one run that may write here
    crashes: Mapped[int] = mapped_column(default=0)
    artifact: Mapped[str | None]  # its key in the store
    checksum: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Alias(Base):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("records.id"), index=True)
    previous: Mapped[str | None]
    version: Mapped[str]  # new at each change
    updated_at: Mapped[datetime]

    @property
    def etag(self) -> str:
        return f'"{self.version}"'


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    beats: Mapped[int] = mapped_column(BigInteger)


class Deployment(Base):
    """One row, whose id names this database's part of the store."""

    __tablename__ = "deployment"

    id: Mapped[str] = mapped_column(primary_key=True)
