"""Every change of a record's state. Each is one conditional statement, so races have one winner."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Engine, case, delete, func, select, update
from sqlalchemy.orm import Session, sessionmaker

from engine.errors import NearmarginError
from service.errors import NotFound
from service.registry.records import ACTIVE, Kind, Record, Status, now


class Registry:
    def __init__(self, database: Engine) -> None:
        self._sessions = sessionmaker(database, expire_on_commit=False)

    def get(self, kind: Kind, record_id: str) -> Record:
        with self._sessions() as session:
            record = session.get(Record, record_id)
        if record is None or record.kind != kind:
            raise _not_found(kind, record_id)
        return record

    def state(self, kind: Kind, record_id: str) -> tuple[Status, str | None]:
        """A record's status and checksum, without the cost of its outcome."""
        query = select(Record.status, Record.checksum).filter_by(kind=kind, id=record_id)
        with self._sessions() as session:
            if (row := session.execute(query).first()) is None:
                raise _not_found(kind, record_id)
        return row.status, row.checksum

    def page(self, kind: Kind, limit: int, before: str | None, **filters: Any) -> list[Record]:
        """Newest first. A filter of None matches every record."""
        wanted = {name: value for name, value in filters.items() if value is not None}
        query = select(Record).filter_by(kind=kind, **wanted).order_by(Record.id.desc())
        if before is not None:
            query = query.where(Record.id < before)
        with self._sessions() as session:
            return list(session.scalars(query.limit(limit)))

    def ping(self) -> None:
        with self._sessions() as session:
            session.execute(select(Record.id).limit(1))

    @contextmanager
    def adding(self, record: Record) -> Iterator[tuple[Session, int]]:
        """The transaction that adds a record, and the number of queued jobs with it counted."""
        with self._sessions.begin() as session:
            session.add(record)
            count = select(func.count()).select_from(Record).filter_by(status="queued")
            yield session, session.execute(count).scalar_one()

    def delete(self, kind: Kind, record_id: str) -> None:
        statement = delete(Record).filter_by(kind=kind, id=record_id).returning(Record.id)
        with self._sessions.begin() as session:
            if session.scalar(statement) is None:
                raise _not_found(kind, record_id)

    def cancel(self, kind: Kind, record_id: str) -> Record:
        active = (Record.id == record_id) & (Record.kind == kind) & Record.status.in_(ACTIVE)
        self._change(active, **_ended("cancelled"))
        return self.get(kind, record_id)

    def claim(self, record_id: str, claim: str) -> Record | None:
        """Start a run, unless the job has ended. If one was still on record, it crashed."""
        statement = (
            update(Record)
            .where(Record.id == record_id, Record.status.in_(ACTIVE))
            .values(status="running", stage="starting", fraction=0.0, claim=claim, started_at=now())
            .values(crashes=Record.crashes + case((Record.status == "running", 1), else_=0))
            .returning(Record)
        )
        with self._sessions.begin() as session:
            return session.scalar(statement)

    def release(self, worker: str) -> None:
        """Put a stopping worker's jobs back, with no crash counted against them."""
        held = Record.claim.startswith(worker) & (Record.status == "running")
        self._change(held, status="queued", stage="queued", fraction=0.0, claim=None)

    def report(self, run: Record, fraction: float, stage: str) -> bool:
        """Note a run's progress. False means that the job is no longer this run's to do."""
        return self._change(_held_by(run), fraction=fraction, stage=stage)

    def fail(self, run: Record, error: NearmarginError) -> None:
        problem = {"code": error.code, "detail": str(error)}
        self._change(_held_by(run), **_ended("failed"), error=problem)

    def finish(
        self, run: Record, outcome: Any, checksum: str | None, publish: Callable[[], None] | None
    ) -> None:
        """Make a job ready. `publish` runs only if this run still holds the job, and before any
        reader can see the change."""
        ready = _ended("ready") | {"stage": "done", "fraction": 1.0}
        self._change(_held_by(run), publish, **ready, outcome=outcome, checksum=checksum)

    def _change(
        self, where: ColumnElement[bool], then: Callable[[], None] | None = None, **values: Any
    ) -> bool:
        with self._sessions.begin() as session:
            changed = session.scalars(
                update(Record).where(where).values(values).returning(Record.id)
            )
            if (any_changed := bool(changed.all())) and then is not None:
                then()
        return any_changed


def _held_by(run: Record) -> ColumnElement[bool]:
    return (Record.id == run.id) & (Record.claim == run.claim) & (Record.status == "running")


def _ended(status: Status) -> dict[str, Any]:
    return {"status": status, "stage": status, "finished_at": now(), "claim": None}


def _not_found(kind: Kind, record_id: str) -> NotFound:
    return NotFound(f"There is no {kind} {record_id[:100]!r}. `GET /{kind}s` lists them.")
