"""One row for each job, which stays as the record of what the job made."""

import base64
import secrets
import time
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import JSON, Double, String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Kind = Literal["model", "comparison"]
Status = Literal["queued", "running", "ready", "failed", "cancelled"]
ACTIVE: tuple[Status, ...] = ("queued", "running")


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
    __tablename__ = "records"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[Kind] = mapped_column(String)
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
    checksum: Mapped[str | None]  # the artifact's
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
