"""Ridding the database's files of the bytes of deleted records."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Engine

from service.registry.database import OUTAGES, connect

_REST = 20  # times as long as a scrub took, since writers wait for it


def rewrite(database: Engine, *tables: str) -> bool:
    """For what is worth a moment's lock on PostgreSQL too. False if a reader was in the way."""
    if database.name == "sqlite":
        return scrub(database)
    patient = connect(database.url.render_as_string(hide_password=False))
    try:
        with patient.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            # All other queries would queue behind a long wait for the lock.
            connection.exec_driver_sql("SET lock_timeout = '200ms'")
            connection.exec_driver_sql(f"VACUUM FULL {', '.join(tables)}")
    finally:
        patient.dispose()
    return True


def scrub(database: Engine) -> bool:
    """False if a reader was in the way."""
    if database.name != "sqlite":
        return True
    with database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


class Scrubber:
    """Scrubs at once after a lone delete, and once for all of a burst."""

    def __init__(self, scrub: Callable[[], bool]) -> None:
        self._scrub, self._turn = scrub, threading.Lock()
        self._due, self._rested = False, 0.0

    def schedule(self) -> None:
        """For the next `catch_up`."""
        self._due = True

    def request(self) -> None:
        self.schedule()
        with suppress(*OUTAGES):
            self.catch_up()

    def catch_up(self) -> None:
        started, done = time.monotonic(), False
        if not (self._due and started >= self._rested and self._turn.acquire(blocking=False)):
            return
        self._due = False
        try:
            done = self._scrub()
        finally:
            self._due |= not done
            self._rested = started + min(_REST * (time.monotonic() - started), 60)
            self._turn.release()
