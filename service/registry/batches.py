"""A batch's record follows those of its parts."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Engine, case, func, select, update
from sqlalchemy.orm import Session

from service.registry.projects import sessions
from service.registry.records import ACTIVE, Record, now
from service.registry.registry import NO_BASE, finished, give_up, parts_of

# From a batch's own outcome and its parts', the one that it has when ready.
Summary = Callable[[dict[str, Any], Sequence[dict[str, Any]]], dict[str, Any]]

_IS_BATCH = Record.kind == "batch"


class Batches:
    def __init__(self, database: Engine) -> None:
        self._sessions = sessions(database)

    def parts(self, batch_id: str) -> Sequence[Record]:
        """In the order of their rows."""
        with self._sessions() as session:
            return _parts(session, batch_id)

    def holding_rows(self) -> Sequence[Record]:
        alive = Record.status.in_([*ACTIVE, "ready"])
        with self._sessions() as session:
            return session.scalars(select(Record).where(_IS_BATCH, alive)).all()

    def begun(self) -> list[str]:
        """Those that have not ended, and of which a worker has taken a part."""
        active = select(Record.id).where(_IS_BATCH, Record.status.in_(ACTIVE))
        taken = select(Record.parent).where(Record.parent.in_(active), Record.status != "queued")
        with self._sessions() as session:
            return [str(each) for each in session.scalars(taken.distinct())]

    def settle(self, batch_id: str, summary: Summary) -> str | None:
        """Bring it up to date. If this ends it, gives the base that it no longer needs."""
        own = (Record.id == batch_id) & _IS_BATCH & Record.status.in_(ACTIVE)
        ready, failed = (func.count(case((Record.status == s, 1))) for s in ("ready", "failed"))
        figures = func.count(Record.id) - ready, failed, func.avg(Record.fraction)
        tally = select(*figures, func.min(Record.started_at)).where(parts_of(batch_id))
        with self._sessions.begin() as session:
            if (batch := session.scalar(select(Record).where(own))) is None:
                return None
            base = batch.base
            left, failures, fraction, started = session.execute(tally).one()
            values: dict[str, Any] = {
                "status": "running",
                "stage": "scoring",
                "fraction": fraction or 0.0,
            }
            if failures:
                errors = (part.error for part in _parts(session, batch_id) if part.error)
                give_up(session, own, "failed", error=next(errors, None), started_at=started)
                return base
            if not left:
                outcome = summary(batch.outcome, [p.outcome for p in _parts(session, batch_id)])
                values = finished() | NO_BASE | {"outcome": outcome}
                values["expires_at"] = values["finished_at"] + timedelta(outcome["kept_days"])
            session.execute(update(Record).where(own).values(**values, started_at=started))
            return None if left else base

    def withdraw(self, batch_id: str, error: dict[str, str]) -> None:
        with self._sessions.begin() as session:
            give_up(session, Record.id == batch_id, "failed", error=error, expires_at=None)

    def expired(self) -> Sequence[str]:
        with self._sessions() as session:
            return session.scalars(select(Record.id).where(Record.expires_at < now())).all()


def _parts(session: Session, batch_id: str) -> Sequence[Record]:
    return session.scalars(select(Record).where(parts_of(batch_id)).order_by(Record.id)).all()
