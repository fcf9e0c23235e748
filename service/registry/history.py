"""What has become of an alias: its moves, and how well it predicted its feedback."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Engine, func, select
from sqlalchemy.orm import sessionmaker

from engine.task import task_named
from service.registry.records import Change, Move

_MOST_PERIODS, _FEWEST_ROWS = 20, 20
_RECENT = 500  # changes


class Period(NamedTuple):
    start: datetime
    end: datetime
    rows: int
    loss: float  # summed


class History:
    def __init__(self, database: Engine) -> None:
        self._sessions = sessionmaker(database)

    def moves(self, alias: str, limit: int, before: int | None) -> Sequence[Move]:
        """Newest first."""
        query = select(Move).filter_by(alias=alias).order_by(Move.id.desc()).limit(limit)
        with self._sessions() as session:
            return session.scalars(query if before is None else query.where(Move.id < before)).all()

    def periods(self, alias: str, task: str) -> list[Period]:
        """Oldest first, each with as many changes as the others."""
        scored = (Change.alias == alias) & (Change.task == task) & (Change.rows > 0)
        with self._sessions() as session:
            rows = session.scalar(select(func.sum(Change.rows)).where(scored)) or 0
            count = max(1, min(_MOST_PERIODS, rows // _FEWEST_ROWS))
            period = func.ntile(count).over(order_by=Change.id).label("period")
            own = (
                select(period, Change.created_at, Change.rows, Change.loss)
                .where(scored)
                .subquery()
                .c
            )
            times = func.min(own.created_at), func.max(own.created_at)
            sums = select(*times, func.sum(own.rows), func.sum(own.loss))
            found = session.execute(sums.group_by(own.period).order_by(own.period))
            return [Period(*each) for each in found]

    def recent_error(self, alias: str) -> float | None:
        """Over its latest changes that brought new examples."""
        scored = (
            select(Change.task, Change.rows, Change.loss)
            .filter_by(alias=alias)
            .where(Change.rows > 0)
        )
        with self._sessions() as session:
            latest = session.execute(scored.order_by(Change.id.desc()).limit(_RECENT)).all()
        if alike := [each for each in latest if each.task == latest[0].task]:
            return error_of(sum(e.loss for e in alike), sum(e.rows for e in alike), alike[0].task)
        return None


def error_of(loss: float, rows: int, task: str) -> float:
    """From a sum over those rows, the figure that the task reports."""
    return task_named(task).loss.figure(loss / rows)
