"""Opening the database, and bringing its tables up to date."""

import orjson
from alembic import command
from alembic.config import Config
from sqlalchemy import Engine, create_engine


def connect(url: str) -> Engine:
    return create_engine(
        url,
        connect_args={"timeout": 30},  # to wait for another writer
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=orjson.loads,
    )


def migrate(database: Engine) -> None:
    config = Config()
    config.set_main_option("script_location", "service.registry:migrations")
    with database.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # readers never wait for a writer
        # sqlite3 opens no transaction for DDL, and a crash must not leave half a migration.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        connection.commit()
