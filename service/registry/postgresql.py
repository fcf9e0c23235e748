"""Limits on waiting, at both ends of a connection.

The server's own timeouts free the locks of a client that is frozen or cut off. They do nothing when
it is the server that is silent, so the client keeps a clock too.
"""

import math
from collections.abc import Callable
from typing import Any

import psycopg
from sqlalchemy.engine import ExceptionContext

_READ_ONLY, _IDLE_TOO_LONG = "25006", "25P03"
# Classes of SQLSTATE: the connection, a lost race, resources, a lock, the operator, and the system.
_PASSING = "08", "40", "53", "55P03", "57", "58", _READ_ONLY, _IDLE_TOO_LONG


class ImpatientConnection(psycopg.Connection[Any]):
    patience: float | None = None

    @classmethod
    def opener(cls, patience: float) -> Callable[..., Any]:
        """A listener for SQLAlchemy's `do_connect`."""
        # Set by a statement, since poolers refuse most options at the start of a connection.
        limits = (
            f"SET statement_timeout = {math.ceil(1000 * patience)};"
            # Less, so that a lock is freed before whoever waits for it gives up.
            f"SET idle_in_transaction_session_timeout = {math.ceil(750 * patience)};"
            "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10;"
            "SET tcp_keepalives_count = 3"
        )

        def connect(dialect: Any, record: Any, args: Any, options: dict[str, Any]) -> Any:
            connection = cls.connect(*args, **{"connect_timeout": math.ceil(patience), **options})
            connection.patience = patience
            connection.execute(limits)
            connection.commit()
            return connection

        return connect

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, self.patience if timeout is None else timeout)
        except psycopg.OperationalError as error:
            if error.sqlstate is None:  # the server has said nothing, so its state is unknown
                self.close()
            raise


def is_outage(failure: ExceptionContext) -> bool:
    error = failure.original_exception
    if (state := getattr(error, "sqlstate", None)) is None:
        return isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
    if state == _READ_ONLY:  # after a failover, a new connection may reach the new primary
        failure.is_disconnect = True
    return state.startswith(_PASSING)
