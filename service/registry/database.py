"""Opening the database, and bringing its tables up to date."""

import sqlite3
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Engine, create_engine, event, exc
from sqlalchemy.engine import ExceptionContext


class Outage(exc.OperationalError):
    """The database is down, full, read-only, locked or too slow. The statement was not at fault."""


OUTAGES = (Outage, exc.TimeoutError)
_SQLITE_OUTAGES = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_NOMEM),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN),
}
_SQLITE_SETTINGS = "PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON"
_MIGRATION_LOCK = 0x6E6561726D  # any number that no other program is likely to lock


def connect(url: str, patience: float = 600) -> Engine:
    """No wait for the database lasts much longer than `patience` seconds."""
    common: dict[str, Any] = {
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
        "hide_parameters": True,  # from errors, and so from logs
    }
    if url.startswith("sqlite"):  # its writers take turns, so a wait is no sign of an outage
        database = create_engine(url, connect_args={"timeout": 3 * patience}, **common)
        event.listen(database, "connect", lambda raw, _: raw.executescript(_SQLITE_SETTINGS))
        is_outage = _is_sqlite_outage
    else:
        from service.registry import postgresql  # psycopg is slow to import

        database = create_engine(url, pool_pre_ping=True, pool_timeout=patience, **common)
        event.listen(database, "do_connect", postgresql.ImpatientConnection.opener(patience))
        is_outage = postgresql.is_outage

    @event.listens_for(database, "handle_error", retval=True)
    def name_outages(failure: ExceptionContext) -> Outage | None:
        if failure.is_pre_ping or not is_outage(failure):
            return None
        cause, lost = failure.original_exception, failure.is_disconnect
        return Outage(failure.statement, None, cause, connection_invalidated=lost)

    return database


def files_of(database: Engine) -> list[Path]:
    """Those that it may have on this machine."""
    suffixes = ("", "-wal", "-shm") if database.name == "sqlite" else ()
    return [Path(f"{database.url.database}{suffix}") for suffix in suffixes]


def _is_sqlite_outage(failure: ExceptionContext) -> bool:
    extended_code = getattr(failure.original_exception, "sqlite_errorcode", 0)
    return extended_code & 0xFF in _SQLITE_OUTAGES


def migrate(database: Engine) -> None:
    """One transaction, under a lock: of processes that start together, one does the work."""
    from alembic import command  # slow to import, and only a command's first process needs it
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "service.registry:migrations")
    with database.connect() as connection:
        if database.name == "sqlite":
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # readers never wait for a writer
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 opens no transaction for DDL
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        connection.commit()
