"""The one place where the database keeps projects apart. No query elsewhere names a project.

Records and aliases are `Owned`, and every statement on them is narrowed to the caller's own.
Whatever hangs on an alias is found by its name, which is stored `Qualified` by the project.
"""

from sqlalchemy import Dialect, Engine, String, TypeDecorator, event
from sqlalchemy.orm import (
    Mapped,
    ORMExecuteState,
    Session,
    mapped_column,
    sessionmaker,
    with_loader_criteria,
)

from service import callers


class Attributed:
    created_by: Mapped[str] = mapped_column(
        default=callers.caller.get, server_default=callers.DEFAULT
    )


class Owned(Attributed):
    project: Mapped[str] = mapped_column(default=callers.project, server_default=callers.DEFAULT)


class Qualified(TypeDecorator[str]):
    """A name that each project may use for something of its own."""

    impl, cache_ok = String, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else callers.qualified(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.split("/", 1)[-1]


def sessions(database: Engine) -> sessionmaker[Session]:
    factory = sessionmaker(database, expire_on_commit=False)
    event.listen(factory, "do_orm_execute", _narrow)
    return factory


def _narrow(execution: ORMExecuteState) -> None:
    if (project := callers.project()) is not None and not execution.is_insert:
        # For a mixin, the criteria are silently dropped without `include_aliases`.
        own = with_loader_criteria(Owned, lambda t: t.project == project, include_aliases=True)
        execution.statement = execution.statement.options(own)
