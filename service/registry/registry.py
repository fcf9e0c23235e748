"""Every change of a record's state. Each is one conditional statement, so races have one winner."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Engine, case, delete, false, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from engine._compute.arrays import slices
from engine.errors import NearmarginError
from engine.notices import Remedy
from service.callers import acting_for
from service.errors import InUse, NotFound, NotReady
from service.registry.projects import sessions
from service.registry.records import (
    ACTIVE,
    ALIAS,
    ID,
    Alias,
    Deployment,
    Kind,
    Record,
    Status,
    now,
    plural,
)


class StoredFile(NamedTuple):
    key: str
    checksum: str | None


class State(NamedTuple):
    """A record, without the cost of its outcome."""

    id: str
    status: Status
    artifact: str | None
    checksum: str | None
    base: str | None
    base_checksum: str | None
    made_by: str | None
    project: str

    @property
    def full_file(self) -> StoredFile:
        """The file that holds a full model: its own, or the base that its delta applies to."""
        if self.base is None:
            return StoredFile(key=str(self.artifact), checksum=self.checksum)
        return StoredFile(key=self.base, checksum=self.base_checksum)


_STATES = select(*(getattr(Record, name) for name in State._fields))
_IS_QUEUED, _IS_TASK = Record.status == "queued", Record.kind != "batch"
NO_BASE = {"base": None, "base_checksum": None}


class Registry:
    """Where a method takes a `name`, that is an id or a model's alias."""

    def __init__(self, database: Engine) -> None:
        self._sessions = sessions(database)

    def deployment(self) -> str:
        with self._sessions() as session:
            return session.scalars(select(Deployment.id)).one()

    def check_writable(self) -> None:
        """A standby, or a file that another process has locked, still answers reads."""
        self._change(false(), crashes=0)

    def get(self, kind: Kind, name: str) -> Record:
        with self._sessions() as session:
            if (record := session.scalar(select(Record).where(_named(kind, name)))) is None:
                raise _not_found(kind, name)
        return record

    def state(self, kind: Kind, name: str) -> State:
        with self._sessions() as session:
            if (row := session.execute(_STATES.where(_named(kind, name))).first()) is None:
                raise _not_found(kind, name)
        return State(*row)

    def ready(self, kind: Kind, name: str) -> State:
        if (state := self.state(kind, name)).status != "ready":
            raise NotReady.for_job(kind, f"{plural(kind)}/{state.id}", state.status)
        return state

    def states(self, ids: Collection[str]) -> dict[str, State]:
        """Of those that have a record, in any project: the store and the cache are shared."""
        listed = list(ids)
        queries = (_STATES.where(Record.id.in_(listed[at])) for at in slices(len(listed), 5000))
        with acting_for(None), self._sessions() as session:
            return {row.id: State(*row) for query in queries for row in session.execute(query)}

    def active(self) -> dict[str, int]:
        """The turn of each job that should be in the queue, oldest first."""
        query = select(Record.id, Record.turn).where(Record.status.in_(ACTIVE), _IS_TASK)
        with self._sessions() as session:
            return {row.id: row.turn for row in session.execute(query.order_by(Record.id))}

    def counts(self) -> dict[tuple[str, Kind, Status], int]:
        groups = Record.project, Record.kind, Record.status
        with self._sessions() as session:
            rows = session.execute(select(*groups, func.count()).group_by(*groups))
            return {(project, kind, status): count for project, kind, status, count in rows}

    def requested(self, request_key: str) -> Record | None:
        with self._sessions() as session:
            return session.scalar(select(Record).filter_by(request_key=request_key))

    def page(self, kind: Kind, limit: int, before: str | None, **filters: Any) -> list[Record]:
        """Newest first. A filter of None matches every record."""
        wanted = {name: value for name, value in filters.items() if value is not None}
        query = select(Record).filter_by(kind=kind, **wanted).order_by(Record.id.desc())
        if before is not None:
            query = query.where(Record.id < before)
        with self._sessions() as session:
            return list(session.scalars(query.limit(limit)))

    @contextmanager
    def adding(self, record: Record, parts: Sequence[Record] = ()) -> Iterator[tuple[Session, int]]:
        """The transaction that adds a record, and how many jobs its project then has waiting."""
        tasks = parts or [record]
        with self._sessions.begin() as session:
            for turn, task in enumerate(tasks, _next_turn(session, tasks[0].kind)):
                task.turn = turn
            session.add_all(parts)
            add_record(session, record)
            waiting = select(func.count(Record.id)).where(_IS_QUEUED, Record.kind != "part")
            yield session, session.execute(waiting).scalar_one()

    def needed(self, keys: Collection[str]) -> set[str]:
        """Those of the store's files that some record names, in any project."""
        with acting_for(None), self._sessions() as session:
            named = select(Record.artifact, Record.base)
            if len(keys) < 1000:
                named = named.where(
                    Record.id.in_([k.partition(".")[0] for k in keys]) | Record.base.in_(keys)
                )
            return {key for row in session.execute(named) for key in row} & {*keys}

    def delete(self, kind: Kind, record_id: str) -> str | None:
        """Gives its base."""
        if not ID.fullmatch(record_id):
            raise NotFound(f"No {kind} has the id {record_id[:100]!r}. An alias cannot stand here.")
        try:
            with self._sessions.begin() as session:
                removal = delete(Record).filter_by(kind=kind, id=record_id).returning(Record.base)
                if (removed := session.execute(removal).first()) is None:
                    raise _not_found(kind, record_id)
                session.execute(delete(Record).where(parts_of(record_id)))
                return removed.base
        except IntegrityError:
            with self._sessions() as session:
                alias = session.scalar(select(Alias.name).filter_by(model_id=record_id))
            raise InUse(f"The alias {alias!r} points at this model. Move or delete it.") from None

    def cancel(self, kind: Kind, name: str) -> Record:
        with self._sessions.begin() as session:
            give_up(session, _named(kind, name) & Record.status.in_(ACTIVE), "cancelled")
        return self.get(kind, name)

    def claim(self, record_id: str, claim: str) -> Record | None:
        """Start a run, unless the job has ended. If another was still on record, it crashed."""
        statement = (
            update(Record)
            .where(Record.id == record_id, Record.status.in_(ACTIVE))
            .values(status="running", stage="starting", fraction=0.0, claim=claim, started_at=now())
            .values(crashes=Record.crashes + case((Record.claim != claim, 1), else_=0))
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
        return self._change(_held_by(run), fraction=fraction, stage=stage.replace("\0", ""))

    def fail(self, run: Record, error: NearmarginError) -> None:
        with self._sessions.begin() as session:
            give_up(session, _held_by(run), "failed", error=error.document)

    def finish(self, run: Record, outcome: Any, artifact: str | None, checksum: str | None) -> None:
        """Make a job ready, if this run still holds it. Its artifact must already be stored."""
        ready = finished() | ({} if run.task == "delta" else NO_BASE)
        self._change(_held_by(run), **ready, outcome=outcome, artifact=artifact, checksum=checksum)

    def _change(self, where: ColumnElement[bool], **values: Any) -> bool:
        statement = update(Record).where(where).values(values).returning(Record.id)
        with self._sessions.begin() as session:
            return bool(session.scalars(statement).all())


def add_record(session: Session, record: Record) -> None:
    """A base is deleted with the last record that names it, so one that is to share its parent's
    holds the parent until it is on record itself."""
    session.add(record)
    session.flush()
    parent = select(Record.id).filter_by(id=record.parent).with_for_update(read=True)
    if record.base is not None and session.scalar(parent) is None:
        raise _not_found("model", str(record.parent))


def parts_of(batch_id: str) -> ColumnElement[bool]:
    return (Record.kind == "part") & (Record.parent == batch_id)


def finished() -> dict[str, Any]:
    return _ended("ready") | {"stage": "done", "fraction": 1.0}


def give_up(session: Session, where: ColumnElement[bool], status: Status, **values: Any) -> None:
    """End these jobs with nothing to show. Their files are then no longer needed."""
    ending = update(Record).where(where).values(_ended(status) | NO_BASE | values)
    for job_id in session.scalars(ending.returning(Record.id)).all():
        session.execute(delete(Record).where(parts_of(job_id)))


def _next_turn(session: Session, kind: Kind) -> int:
    """Start-time fair queuing (Goyal et al., 1996). A job follows the last of its own flow, and a
    flow with none waiting joins at the head. Each project has two: its batches, and the rest."""
    turns = select(func.min(Record.turn), func.max(Record.turn)).where(_IS_QUEUED, _IS_TASK)
    flow = Record.kind == "part" if kind == "part" else Record.kind != "part"
    _, own_last = session.execute(turns.where(flow)).one()
    with acting_for(None):
        head, _ = session.execute(turns).one()
    return max(head or 1, (own_last or 0) + 1)


def _named(kind: Kind, name: str) -> ColumnElement[bool]:
    if ALIAS.fullmatch(name):
        target = select(Alias.model_id).filter_by(name=name).scalar_subquery()
        return (Record.kind == kind) & (Record.id == target)
    return (Record.kind == kind) & (Record.id == name) if ID.fullmatch(name) else false()


def _held_by(run: Record) -> ColumnElement[bool]:
    return (Record.id == run.id) & (Record.claim == run.claim) & (Record.status == "running")


def _ended(status: Status) -> dict[str, Any]:
    return {"status": status, "stage": status, "finished_at": now(), "claim": None}


def _not_found(kind: Kind, record_id: str) -> NotFound:
    remedy = Remedy("To see them all", step="list", value=plural(kind))
    return NotFound(f"There is no {kind} {record_id[:100]!r}.", remedies=[remedy])
