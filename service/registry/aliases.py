"""Names that move from model to model. A foreign key keeps a named model from being deleted."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Engine, delete, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from engine.errors import InvalidOption
from engine.notices import Remedy
from service.errors import InUse, NotFound
from service.registry.history import origin_of
from service.registry.log import forget_orphans
from service.registry.projects import sessions
from service.registry.records import (
    ACTIVE,
    ALIAS,
    UNFINISHED,
    Alias,
    Change,
    Move,
    Record,
    Score,
    now,
)
from service.registry.registry import Registry

Precondition = Callable[[Alias | None], None]  # raises if the alias is not as its caller expects


class Aliases:
    def __init__(self, database: Engine) -> None:
        self._sessions = sessions(database)
        self._registry = Registry(database)

    def all(self) -> list[Alias]:
        with self._sessions() as session:
            return sorted(session.scalars(select(Alias)), key=lambda alias: alias.name)

    def get(self, name: str) -> Alias:
        if (alias := self.find(name)) is None:
            remedy = Remedy("To see them all", step="list", value="aliases")
            raise NotFound(f"There is no alias {name[:100]!r}.", remedies=[remedy])
        return alias

    def put(self, name: str, model: str, check: Precondition, **settings: Any) -> Alias:
        """Each try is conditional on the version that it read, and a lost race tries again."""
        if not ALIAS.fullmatch(name):
            raise InvalidOption(
                "An alias is a letter or a digit, then up to 127 more or any of . _ -, and must "
                "not look like an id."
            )
        while True:
            check(old := self.find(name))
            model_id = self._registry.ready("model", model).id
            stays = old is not None and old.model_id == model_id
            if old and stays and all(getattr(old, key) == v for key, v in settings.items()):
                return old
            # A repeated request keeps `previous`, for a rollback.
            afresh = {"job": None, "changed_at_failure": 0, "put_version": secrets.token_hex(8)}
            values = {} if stays else moved(old, model_id) | afresh
            if settings.get("log_days") and not (old and old.log_days):
                values["log_since"] = time.time()
            change = (
                insert(Alias).values(name=name)
                if old is None
                else update(Alias).filter_by(name=name, version=old.version)
            ).values(values | settings | {"version": secrets.token_hex(8)})
            with suppress(IntegrityError), self._sessions.begin() as session:
                if (new := session.scalar(change.returning(Alias))) is not None:
                    if not stays:
                        _stop_jobs(session, name)
                        _note_move(session, name, model_id)
                    return new

    def refuse_if_erasing(self, name: str) -> None:
        with self._sessions() as session:
            _refuse_if_erasing(session, name)

    def delete(self, name: str, check: Precondition) -> None:
        """Its versions stay, as ordinary models. Its feedback and its history go with it."""
        while True:
            check(old := self.get(name))
            held = update(Alias).filter_by(name=name, version=old.version).values(job=None)
            with self._sessions.begin() as session:
                if session.scalar(held.returning(Alias.name)) is not None:
                    _stop_jobs(session, name)
                    session.execute(update(Record).filter_by(made_by=name).values(made_by=None))
                    session.execute(delete(Alias).filter_by(name=name))
                    return

    def find(self, name: str) -> Alias | None:
        with self._sessions() as session:
            named = select(Alias).filter_by(name=name)
            return session.scalar(named) if ALIAS.fullmatch(name) else None


def moved(alias: Alias | None, model_id: str) -> dict[str, Any]:
    return {"model_id": model_id, "previous": alias and alias.model_id, "updated_at": now()}


def _note_move(session: Session, name: str, model_id: str) -> None:
    """Another model has other rows under the numbers by which the scores knew theirs."""
    origin = origin_of(session, name, model_id)
    session.add(Move(alias=name, model_id=model_id, origin=origin, cause="put"))
    numbered = update(Score).filter_by(alias=name).where(Score.number.is_not(None))
    session.execute(numbered.values(number=None))
    forget_orphans(session, name)


def _stop_jobs(session: Session, name: str) -> None:
    """Stop any job on the model that an alias is leaving, unless rows are yet to be erased."""
    _refuse_if_erasing(session, name)
    session.execute(delete(Record).filter_by(made_by=name).where(Record.status.in_(ACTIVE)))


def _refuse_if_erasing(session: Session, name: str) -> None:
    erasures = select(Change.id).filter_by(alias=name, follow_up="erase")
    if session.scalar(erasures.where(Change.status.in_(UNFINISHED)).limit(1)) is not None:
        raise InUse(f"The alias {name!r} is erasing rows. Wait until its history shows the end.")
