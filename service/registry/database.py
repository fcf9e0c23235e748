"""Opening the database, and bringing its tables up to date."""

from typing import Any

import orjson
from sqlalchemy import Engine, create_engine, event, exc

# What a database that is down, full, locked or too slow raises.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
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
        return database
    from service.registry.postgresql import ImpatientConnection  # psycopg is slow to import

    database = create_engine(url, pool_pre_ping=True, pool_timeout=patience, **common)
    event.listen(database, "do_connect", ImpatientConnection.opener(patience))
    return database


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


def scrub(database: Engine) -> bool:
    """Rid SQLite's file and its log of what has been deleted. False if a reader was in the way."""
    if database.name != "sqlite":
        return True
    with database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
