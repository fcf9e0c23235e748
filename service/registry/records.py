"""The tables."""

import base64
import math
import re
import secrets
import time
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, String, false
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from service.registry.projects import Attributed, Owned, Qualified

Kind = Literal["model", "comparison", "batch", "part"]
Status = Literal["queued", "running", "ready", "failed", "cancelled"]
ACTIVE: tuple[Status, ...] = ("queued", "running")
ChangeStatus = Literal["queued", "learning", "erasing", "applied", "failed"]
UNFINISHED: tuple[ChangeStatus, ...] = ("queued", "learning", "erasing")
Cause = Literal["put", "feedback", "fold", "relearn", "erase", "failed", "rejected"]

_SERIAL = BigInteger().with_variant(Integer, "sqlite")
_OPTIONAL_JSON = JSON(none_as_null=True)
ID = re.compile(r"[a-z]_[0-9a-v]{24}")
ALIAS = re.compile(rf"(?!{ID.pattern}$)[A-Za-z0-9][A-Za-z0-9._-]{{0,127}}")


def new_id(kind: Kind) -> str:
    """An id that sorts by its time of creation."""
    raw = time.time_ns().to_bytes(8) + secrets.token_bytes(7)
    return f"{kind[0]}_{base64.b32hexencode(raw).decode().lower()}"


def now() -> datetime:
    """In UTC. The zone is left off, since SQLite would not keep it."""
    return datetime.now(UTC).replace(tzinfo=None)


def plural(kind: str) -> str:
    return "batches" if kind == "batch" else f"{kind}s"


def _of_an_alias(**settings: Any) -> Mapped[str]:
    return mapped_column(Qualified, ForeignKey("aliases.name", ondelete="CASCADE"), **settings)


class Base(DeclarativeBase):
    pass


class Record(Owned, Base):
    """One for each job. It stays as the record of what the job made. A batch is not queued itself:
    its parts are."""

    __tablename__ = "records"
    # A name may be longer than the 2,704 bytes of an entry in PostgreSQL's usual index.
    __table_args__ = (Index("ix_records_name", "name", postgresql_using="hash"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[Kind] = mapped_column(String)
    task: Mapped[str]  # its function in `service.tasks`
    parent: Mapped[str | None] = mapped_column(index=True)  # which it outlives, unless it is a part
    request_key: Mapped[str | None] = mapped_column(Qualified, index=True, unique=True)
    request_digest: Mapped[str | None]  # both are of a request with an Idempotency-Key
    name: Mapped[str | None]
    status: Mapped[Status] = mapped_column(String, index=True, default="queued")
    options: Mapped[dict[str, Any]] = mapped_column(JSON)
    caller_metadata: Mapped[dict[str, Any]] = mapped_column("metadata", JSON)
    outcome: Mapped[dict[str, Any]] = mapped_column(JSON)
    error: Mapped[dict[str, str] | None] = mapped_column(JSON)
    fraction: Mapped[float] = mapped_column(Double, default=0.0)
    stage: Mapped[str] = mapped_column(default="queued")
    claim: Mapped[str | None]  # names the one run that may write here
    turn: Mapped[int] = mapped_column(server_default="0")  # its place in the queue
    crashes: Mapped[int] = mapped_column(default=0)
    artifact: Mapped[str | None]  # its key in the store
    checksum: Mapped[str | None]
    base: Mapped[str | None] = mapped_column(index=True)  # the whole artifact that a delta needs
    base_checksum: Mapped[str | None]
    made_by: Mapped[str | None] = mapped_column(Qualified, index=True)  # its alias, which prunes it
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None] = mapped_column(index=True)


class Alias(Owned, Base):
    __tablename__ = "aliases"
    # Once it is read, a name is no longer qualified, and a session would take two aliases for one.
    __mapper_args__ = {"primary_key": ("project", "name")}  # noqa: RUF012

    name: Mapped[str] = mapped_column(Qualified, primary_key=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("records.id"), index=True)
    previous: Mapped[str | None]
    version: Mapped[str]  # new at each change
    put_version: Mapped[str] = mapped_column(server_default="")  # new when a `PUT` moves it
    updated_at: Mapped[datetime]
    keep: Mapped[int] = mapped_column(server_default="5")
    relearn_after: Mapped[float | None] = mapped_column(Double)
    # How many rows had changed when its last relearn failed or was rejected.
    changed_at_failure: Mapped[int] = mapped_column("tried", server_default="0")
    job: Mapped[str | None]  # the one that is making its next base
    log_days: Mapped[float] = mapped_column(Double, server_default="0")
    log_since: Mapped[float] = mapped_column(Double, server_default="0")  # when it was turned on

    @property
    def etag(self) -> str:
        return f'"{self.version}"'

    @property
    def put_etag(self) -> str:
        return f'"put-{self.put_version}"'

    @property
    def log_start(self) -> float:
        """The time of the oldest answer that its log may hold now."""
        if not self.log_days:
            return math.inf
        return max(self.log_since, time.time() - self.log_days * 86_400)


class Change(Attributed, Base):
    """Feedback to an alias. Its body and its options are dropped as soon as it is applied. An
    erasure's body then holds the erased rows, until the models that have them are found."""

    __tablename__ = "changes"

    id: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    alias: Mapped[str] = _of_an_alias(index=True)
    request_key: Mapped[str | None] = mapped_column(Qualified, index=True, unique=True)
    request_digest: Mapped[str | None]
    status: Mapped[ChangeStatus] = mapped_column(String, index=True, default="queued")
    body: Mapped[bytes | None] = mapped_column(deferred=True)
    options: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    follow_up: Mapped[Literal["relearn", "erase"] | None] = mapped_column("sequel", String)
    job: Mapped[str | None]  # which does the follow-up
    model_id: Mapped[str | None]
    held_by: Mapped[list[str] | None] = mapped_column(JSON)  # the models that an erasure left
    error: Mapped[dict[str, str] | None] = mapped_column(JSON)
    unknown_ids: Mapped[list[Any] | None] = mapped_column(_OPTIONAL_JSON)  # that it skipped
    created_at: Mapped[datetime] = mapped_column(default=now)


class Move(Attributed, Base):
    """An entry in an alias's history."""

    __tablename__ = "moves"

    id: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    alias: Mapped[str] = _of_an_alias(index=True)
    model_id: Mapped[str] = mapped_column(index=True)
    origin: Mapped[str]  # the model that was put or learned again, of which that is a version
    cause: Mapped[Cause] = mapped_column(String)
    detail: Mapped[str | None]
    at: Mapped[datetime] = mapped_column(default=now)


class Logged(Base):
    """The latest answer that an alias gave for one id. Times are in seconds since 1970."""

    __tablename__ = "log"
    __table_args__ = (Index("ix_log_at", "alias", "at"),)

    alias: Mapped[str] = _of_an_alias(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)  # of its id
    subject: Mapped[str | None]  # the key of its group
    at: Mapped[float] = mapped_column(Double)
    content: Mapped[bytes]  # the rest of an `Entry`, as JSON
    has_outcome: Mapped[bool] = mapped_column(server_default=false())


class Score(Base):
    """One answer, judged by its outcome. It holds no cells: those are in the log, or in the alias's
    model. Once they are in neither, only its loss is kept."""

    __tablename__ = "scores"
    __table_args__ = (
        Index("ix_scores_at", "alias", "at"),
        Index("ix_scores_key", "alias", "key"),
        Index("ix_scores_number", "alias", "number"),
    )

    id: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    alias: Mapped[str] = _of_an_alias()
    origin: Mapped[str]  # of the model that answered
    task: Mapped[str]
    at: Mapped[float] = mapped_column(Double)  # when it did
    rows: Mapped[int] = mapped_column(default=1)  # an earlier release summed each change's
    loss: Mapped[float] = mapped_column(Double)
    key: Mapped[str | None]
    digest: Mapped[str | None]  # of its cells, which tells a repeat from an id's next occasion
    number: Mapped[int | None] = mapped_column(BigInteger)  # of its row, until the next `PUT`
    said: Mapped[list[Any] | None] = mapped_column(_OPTIONAL_JSON)  # id, prediction and outcome


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    beats: Mapped[int] = mapped_column(BigInteger)


class Deployment(Base):
    """One row, whose id names this database's part of the store."""

    __tablename__ = "deployment"

    id: Mapped[str] = mapped_column(primary_key=True)
