"""Names that move from model to model. A foreign key keeps a named model from being deleted."""

import secrets
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Engine, delete, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import sessionmaker

from engine.errors import InvalidOption
from service.errors import NotFound
from service.registry.records import ALIAS, Alias, now
from service.registry.registry import Registry

Precondition = Callable[[Alias | None], None]  # raises if the alias is not as its caller expects


class Aliases:
    def __init__(self, database: Engine) -> None:
        self._sessions = sessionmaker(database, expire_on_commit=False)
        self._registry = Registry(database)

    def all(self) -> list[Alias]:
        with self._sessions() as session:
            return sorted(session.scalars(select(Alias)), key=lambda alias: alias.name)

    def get(self, name: str) -> Alias:
        if (alias := self._find(name)) is None:
            raise NotFound(f"There is no alias {name[:100]!r}. `GET /aliases` lists them.")
        return alias

    def put(self, name: str, model: str, check: Precondition) -> Alias:
        """Each try is conditional on the version that it read, and a lost race tries again."""
        if not ALIAS.fullmatch(name):
            raise InvalidOption(
                "An alias is a letter or a digit, then up to 127 more or any of . _ -, and must "
                "not look like an id."
            )
        while True:
            check(old := self._find(name))
            model_id = self._registry.ready("model", model).id
            if old is not None and old.model_id == model_id:
                return old  # so a repeated request keeps `previous` for a rollback
            change = (
                insert(Alias).values(name=name)
                if old is None
                else update(Alias).filter_by(name=name, version=old.version)
            ).values(
                model_id=model_id,
                previous=old and old.model_id,
                version=secrets.token_hex(8),
                updated_at=now(),
            )
            with suppress(IntegrityError), self._sessions.begin() as session:
                if (new := session.scalar(change.returning(Alias))) is not None:
                    return new

    def delete(self, name: str, check: Precondition) -> None:
        while True:
            check(old := self.get(name))
            removal = delete(Alias).filter_by(name=name, version=old.version)
            with self._sessions.begin() as session:
                if session.scalar(removal.returning(Alias.name)) is not None:
                    return

    def _find(self, name: str) -> Alias | None:
        with self._sessions() as session:
            return session.get(Alias, name) if ALIAS.fullmatch(name) else None
