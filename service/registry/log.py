"""Each alias's log of the answers that it served, for outcomes that come later."""

import hashlib
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import orjson
from sqlalchemy import ColumnElement, Engine, Row, Select, bindparam, delete, func, select, update
from sqlalchemy.orm import Session

from engine._compute.arrays import slices
from engine.tables import Label, Record, Rows, Schema, records_of, spelling
from service.callers import acting_for, qualified
from service.registry.projects import sessions
from service.registry.records import Alias, Logged, Score

_LONGEST_KEY = 200  # an index takes no long entries
_INDEX_BYTES = 150  # for each entry
_KEYS_AT_ONCE, _EXPIRED_AT_ONCE = 5000, 20_000  # so that no statement keeps other writers waiting

# One statement for many rows, written for the driver. Through SQLAlchemy or `executemany`, each row
# would cost the GIL more than the rest of its logging does.
_UPSERT = """INSERT INTO log (alias, key, subject, content, at) {rows}
    ON CONFLICT (alias, key) DO UPDATE SET subject = excluded.subject, at = excluded.at,
    content = excluded.content, has_outcome = FALSE WHERE excluded.at >= log.at"""
_ARRAYS = "SELECT * FROM unnest(%b::text[], %b::text[], %b::text[], %b::bytea[], %b::float8[])"
_ENTRIES = select(Logged.key, Logged.at, Logged.content, Logged.has_outcome)
ENTRY_OF_SCORE = (Logged.alias == Score.alias) & (Logged.key == Score.key) & (Logged.at == Score.at)
FORGOTTEN: dict[str, Any] = {"key": None, "digest": None, "number": None, "said": None}


def key_of(name: Label) -> str:
    """Of an id or a group."""
    key = spelling(name)
    return key if len(key) <= _LONGEST_KEY else hashlib.sha256(key.encode()).hexdigest()


class Line(NamedTuple):
    """An entry as it is written."""

    alias: str  # qualified
    key: str
    subject: str | None
    content: bytes
    at: float

    @property
    def nbytes(self) -> int:
        return len(self.content) + _INDEX_BYTES


def entries_of(
    model_id: str, schema: Schema, rows: Rows, predictions: list[Label | None]
) -> Iterator[tuple[str, str | None, bytes]]:
    """The key, the subject and the content of each row that has an id and was read."""
    unread, ids = {error.row for error in rows.errors}, rows.listed_ids or []
    for row, cells in enumerate(records_of(schema, rows.values, rows.sent) if ids else ()):
        if (name := ids[row]) is not None and row not in unread:
            group = cells.get(schema.group_column or "")
            content = orjson.dumps((name, model_id, schema.task, predictions[row], cells))
            yield key_of(name), None if group is None else key_of(group), content


@dataclass
class Entry:
    id: Label
    model_id: str
    task: str
    prediction: Label | None  # None where the model declined
    cells: Record
    at: float
    has_outcome: bool

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        name, model_id, task, prediction, cells = orjson.loads(row.content)
        return cls(name, model_id, task, prediction, cells, row.at, row.has_outcome)


class Log:
    """What has expired is never read, even before it is deleted."""

    def __init__(self, database: Engine) -> None:
        self._database, self._sessions = database, sessions(database)

    def starts(self) -> dict[str, float]:
        """For each alias that keeps one, in any project: the time of the oldest answer that it
        may hold."""
        with acting_for(None), self._sessions() as session:
            keeping = session.scalars(select(Alias).where(Alias.log_days > 0))
            return {qualified(alias.name, alias.project): alias.log_start for alias in keeping}

    def write(self, lines: list[Line]) -> None:
        """The latest answer for an id stands, in whatever order the replicas write."""
        latest = {line[:2]: line for line in lines}
        in_order = [latest[key] for key in sorted(latest)]  # so that two writers never deadlock
        with self._database.begin() as connection:
            for at in slices(len(in_order), _KEYS_AT_ONCE):
                connection.exec_driver_sql(*self._upsert(in_order[at]))

    def entries(self, alias: Alias, keys: Collection[str]) -> dict[str, Entry]:
        return {row.key: Entry.of(row) for row in self._among(alias, Logged.key, keys)}

    def of_subjects(self, alias: Alias, subjects: Collection[str]) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for row in self._among(alias, Logged.subject, subjects):
            found.setdefault(row.subject, []).append(Entry.of(row))
        return found

    def latest(self, alias: Alias, limit: int, *, with_outcomes: bool) -> list[Entry]:
        """Newest first."""
        query = _held(alias).order_by(Logged.at.desc()).limit(limit)
        with self._sessions() as session:
            rows = session.execute(query if with_outcomes else query.where(~Logged.has_outcome))
            return [*map(Entry.of, rows)]

    def expired(self) -> list[Alias]:
        """The aliases that have entries to delete."""
        oldest = select(func.min(Logged.at)).where(Logged.alias == Alias.name).scalar_subquery()
        with self._sessions() as session:
            found = session.execute(select(Alias, oldest).where(oldest.is_not(None)))
            return [alias for alias, at in found if at < alias.log_start]

    def expire(self, alias: str, before: float, most: float = math.inf) -> int:
        """Delete the older entries, or about `most` of them, and give their number."""
        old = select(Logged.key).filter_by(alias=alias).where(Logged.at < before)
        count = 0
        while True:
            with self._sessions.begin() as session:
                keys = session.scalars(old.limit(_EXPIRED_AT_ONCE)).all()
                _delete(session, alias, keys, Logged.at < before)
                count += len(keys)
                if len(keys) < _EXPIRED_AT_ONCE or count >= most:
                    forget_orphans(session, alias)
                    return count

    def trim(self, alias: str, entry_bytes: float, max_bytes: int) -> int:
        """Keep the newest entries that fit, and give the number deleted."""
        times = select(Logged.at).filter_by(alias=alias).order_by(Logged.at.desc())
        with self._sessions() as session:
            last = session.scalar(times.offset(int(max_bytes / entry_bytes)).limit(1))
        return 0 if last is None else self.expire(alias, last)

    def count(self) -> int:
        with self._sessions() as session:
            return session.execute(select(func.count()).select_from(Logged)).scalar_one()

    def _upsert(self, lines: list[Line]) -> tuple[str, tuple[Any, ...]]:
        if self._database.name == "sqlite":
            rows = "VALUES " + ",".join(["(?, ?, ?, ?, ?)"] * len(lines))
            return _UPSERT.format(rows=rows), tuple(chain.from_iterable(lines))
        return _UPSERT.format(rows=_ARRAYS), tuple(map(list, zip(*lines, strict=True)))

    def _among(self, alias: Alias, column: Any, keys: Collection[str]) -> Iterator[Row[Any]]:
        query = _held(alias).add_columns(Logged.subject)
        with self._sessions() as session:
            for some in chunked(keys) if alias.log_days else ():
                yield from session.execute(query.where(column.in_(some)))


def note_outcomes(session: Session, alias: str, answered: dict[str, float]) -> None:
    """Of the entries with these keys and times. One that has been predicted again is left."""
    same = (Logged.key == bindparam("own_key")) & (Logged.at == bindparam("own_time"))
    statement = update(Logged).where(Logged.alias == alias, same).values(has_outcome=True)
    if own := [{"own_key": key, "own_time": answered[key]} for key in sorted(answered)]:
        session.connection().execute(statement, own)


def forget(session: Session, alias: str, keys: Collection[str], numbers: Collection[int]) -> None:
    """All that is kept of the rows with these ids or numbers, but for their losses."""
    _delete(session, alias, keys)
    own = update(Score).filter_by(alias=alias).values(FORGOTTEN)
    for column, wanted in (Score.key, keys), (Score.number, numbers):
        for some in chunked(wanted):
            session.execute(own.where(column.in_(some)))


def forget_orphans(session: Session, alias: str) -> None:
    """The scores whose rows are neither in the alias's model nor in its log."""
    unheld = update(Score).filter_by(alias=alias, number=None).where(Score.said.is_not(None))
    is_logged = select(Logged.key).where(ENTRY_OF_SCORE).exists()
    session.execute(unheld.where(~is_logged).values(FORGOTTEN))


def chunked(keys: Collection[Any]) -> Iterator[Sequence[Any]]:
    ordered = sorted(keys)
    return (ordered[at] for at in slices(len(ordered), _KEYS_AT_ONCE))


def _held(alias: Alias) -> Select[*tuple[Any, ...]]:
    return _ENTRIES.where(Logged.alias == alias.name, Logged.at >= alias.log_start)


def _delete(
    session: Session, alias: str, keys: Collection[str], *only: ColumnElement[bool]
) -> None:
    for some in chunked(keys):
        session.execute(delete(Logged).where(Logged.alias == alias, Logged.key.in_(some), *only))
