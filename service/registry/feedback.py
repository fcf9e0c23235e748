"""Each alias's log of changes, and the one transaction by which it advances.

Any replica may work on any alias, with no lock. An `AliasUpdate` names all that it assumed, and is
refused if another got there first. So a change is applied once, whoever dies when.
"""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy import Engine, delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, undefer

from service.errors import NotFound
from service.registry.aliases import moved
from service.registry.history import origin_of
from service.registry.projects import sessions
from service.registry.records import (
    ACTIVE,
    UNFINISHED,
    Alias,
    Cause,
    Change,
    ChangeStatus,
    Move,
    Record,
    now,
)
from service.registry.registry import add_record

_BATCH_CHANGES, _BATCH_BYTES = 64, 2**24
_ORPHANED = timedelta(seconds=1)  # after which a change is not left to the replica that took it


class Stale(Exception):
    """The alias or one of its changes is no longer as an update assumed."""


@dataclass
class AliasUpdate:
    alias: Alias  # as it was read
    version: Record | None = None  # to add
    model_id: str | None = None  # to move to
    settings: dict[str, Any] = field(default_factory=dict)  # the alias's other new values
    changes: list[tuple[Change, dict[str, Any]]] = field(default_factory=list)  # and theirs
    history: list[tuple[Cause, str | None]] = field(default_factory=list)
    also: Callable[[Session], None] | None = None  # in the same transaction

    def write(self, session: Session) -> None:
        alias, values = self.alias, self.settings | {"name": self.alias.name}
        as_read = update(Alias).filter_by(name=alias.name, version=alias.version)
        if "job" in values:
            as_read = as_read.filter_by(job=alias.job)
        if session.scalar(as_read.values(values).returning(Alias.name)) is None:
            raise Stale
        if self.version is not None:
            add_record(session, self.version)
        if self.model_id is not None:
            values = moved(alias, self.model_id) | {"version": secrets.token_hex(8)}
            session.execute(update(Alias).filter_by(name=alias.name).values(values))
        for change, values in self.changes:
            same = update(Change).filter_by(id=change.id, status=change.status)
            if session.scalar(same.values(values).returning(Change.id)) is None:
                raise Stale
        model_id, origin = self.model_id or alias.model_id, self.model_id
        if not any(cause in ("relearn", "erase") for cause, _ in self.history):
            origin = origin_of(session, alias.name, alias.model_id)
        where = {"alias": alias.name, "model_id": model_id, "origin": origin}
        session.add_all(Move(**where, cause=cause, detail=detail) for cause, detail in self.history)
        if self.also is not None:
            self.also(session)


class Feedback:
    def __init__(self, database: Engine) -> None:
        self._sessions = sessions(database)

    def add(self, change: Change) -> Change:
        with self._sessions.begin() as session:
            session.add(change)
        return change

    def get(self, alias: str, number: int) -> Change:
        with self._sessions() as session:
            if change := session.scalar(select(Change).filter_by(alias=alias, id=number)):
                return change
        raise NotFound(f"The alias {alias[:100]!r} has no change {number}.")

    def requested(self, request_key: str) -> Change | None:
        with self._sessions() as session:
            return session.scalar(select(Change).filter_by(request_key=request_key))

    def with_status(self, alias: str, status: ChangeStatus) -> Sequence[Change]:
        query = select(Change).filter_by(alias=alias, status=status).order_by(Change.id)
        with self._sessions() as session:
            return session.scalars(query).all()

    def next_batch(self, alias: str) -> Sequence[Change]:
        """The first queued changes, with their bodies."""
        sizes = select(Change.id, func.length(Change.body)).filter_by(alias=alias, status="queued")
        with self._sessions() as session:
            chosen, total = [], 0
            for number, size in session.execute(sizes.order_by(Change.id).limit(_BATCH_CHANGES)):
                if total < _BATCH_BYTES:
                    chosen.append(number)
                total += size or 0
            with_bodies = select(Change).options(undefer(Change.body)).filter_by(status="queued")
            batch = with_bodies.where(Change.id.in_(chosen)).order_by(Change.id)
            return session.scalars(batch).all()

    def aliases_with_work(self) -> list[Alias]:
        """Those that may have some."""
        old = Change.status.in_(UNFINISHED) & (Change.created_at < now() - _ORPHANED)
        busy = Alias.job.is_not(None) | Alias.name.in_(select(Change.alias).where(old))
        with self._sessions() as session:
            return list(session.scalars(select(Alias).where(busy)))

    def commit(self, alias_update: AliasUpdate) -> None:
        with self._sessions.begin() as session:
            alias_update.write(session)

    def prune(self, alias: Alias) -> list[str]:
        """Delete all but the latest versions that it made. Gives their ids and their bases."""
        own = select(Record.id).filter_by(made_by=alias.name).where(Record.status.not_in(ACTIVE))
        old = own.order_by(Record.id.desc()).offset(alias.keep)
        unused = Record.id.not_in(select(Alias.model_id)) & Record.id.not_in(
            select(Alias.job).where(Alias.job.is_not(None))
        )
        removal = delete(Record).where(Record.id.in_(old), unused).returning(Record.id, Record.base)
        with suppress(IntegrityError), self._sessions.begin() as session:  # one has just been put
            return [name for row in session.execute(removal) for name in row if name]
        return []
