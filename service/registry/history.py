"""What has become of an alias: its moves, and how well it answered."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson
from sqlalchemy import Engine, func, select
from sqlalchemy.orm import Session

from engine.tables import Label, Record
from engine.task import task_named
from service.registry import records
from service.registry.log import ENTRY_OF_SCORE, chunked
from service.registry.projects import sessions
from service.registry.records import Alias, Logged, Move, Score

_MOST_PERIODS, _FEWEST_ROWS = 20, 20
_RECENT = 1000  # scores


class Period(NamedTuple):
    origin: str
    start: float
    end: float
    rows: int
    loss: float  # summed


class Judged(NamedTuple):
    id: Label | None
    prediction: Label
    outcome: Label
    number: int | None  # of its row in the alias's model
    cells: Record | None  # if the log has them


class History:
    def __init__(self, database: Engine) -> None:
        self._sessions = sessions(database)

    def moves(self, alias: str, limit: int, before: int | None, *, kept: bool) -> Sequence[Move]:
        """Newest first. If `kept`, only those to models that still exist."""
        query = select(Move).filter_by(alias=alias).order_by(Move.id.desc()).limit(limit)
        query = query if before is None else query.where(Move.id < before)
        query = query.where(Move.model_id.in_(select(records.Record.id))) if kept else query
        with self._sessions() as session:
            return session.scalars(query).all()

    def origin(self, alias: str, model_id: str) -> str:
        with self._sessions() as session:
            return origin_of(session, alias, model_id)

    def scores(self, alias: str, keys: Collection[str]) -> dict[str, Score]:
        """The latest of each id."""
        own = select(Score).filter_by(alias=alias).order_by(Score.id)
        with self._sessions() as session:
            found = (session.scalars(own.where(Score.key.in_(some))) for some in chunked(keys))
            return {str(score.key): score for scores in found for score in scores}

    def periods(self, alias: str, task: str) -> list[Period]:
        """Oldest first, each with about as many answers, and all of one origin."""
        scored = (Score.alias == alias) & (Score.task == task)
        with self._sessions() as session:
            rows = session.scalar(select(func.sum(Score.rows)).where(scored)) or 0
            count = max(1, min(_MOST_PERIODS, rows // _FEWEST_ROWS))
            period = func.ntile(count).over(order_by=(Score.at, Score.id)).label("period")
            columns = period, Score.origin, Score.at, Score.rows, Score.loss
            own = select(*columns).where(scored).subquery().c
            times = func.min(own.at), func.max(own.at)
            sums = select(own.origin, *times, func.sum(own.rows), func.sum(own.loss))
            found = session.execute(
                sums.group_by(own.period, own.origin).order_by(own.period, times[0])
            )
            return [Period(*each) for each in found]

    def judged(self, alias: Alias, task: str, limit: int) -> list[Judged]:
        """The latest scored answers of which more than the loss is kept."""
        query = (
            select(Score.said, Score.number, Logged.content)
            .outerjoin(Logged, ENTRY_OF_SCORE & (Logged.at >= alias.log_start))
            .where(Score.alias == alias.name, Score.task == task, Score.said.is_not(None))
        )
        with self._sessions() as session:
            found = session.execute(query.order_by(Score.at.desc()).limit(limit)).all()
        return [
            Judged(name, prediction, outcome, number, content and orjson.loads(content)[-1])
            for (name, prediction, outcome), number, content in reversed(found)
        ]

    def recent_error(self, alias: Alias) -> float | None:
        """Over the latest scored answers of the model that it serves, and of that one's origin."""
        with self._sessions() as session:
            origin = origin_of(session, alias.name, alias.model_id)
            own = select(Score.task, Score.rows, Score.loss, Score.origin).filter_by(
                alias=alias.name
            )
            latest = session.execute(own.order_by(Score.at.desc()).limit(_RECENT)).all()
        if alike := [each for each in latest if each.origin == origin]:
            return error_of(sum(e.loss for e in alike), sum(e.rows for e in alike), alike[0].task)
        return None


def origin_of(session: Session, alias: str, model_id: str) -> str:
    """A model that the alias has not served before is its own."""
    first = select(Move.origin).filter_by(alias=alias, model_id=model_id).order_by(Move.id)
    return session.scalar(first.limit(1)) or model_id


def error_of(loss: float, rows: int, task: str) -> float:
    """From a sum over those rows, the figure that the task reports."""
    return task_named(task).loss.figure(loss / rows)
