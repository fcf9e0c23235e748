"""A connection that gives up on a silent server.

`statement_timeout` is kept by the server, so it does nothing when the server itself is frozen or
cut off.
"""

import math
from collections.abc import Callable
from typing import Any

import psycopg


class ImpatientConnection(psycopg.Connection[Any]):
    patience: float | None = None

    @classmethod
    def opener(cls, patience: float) -> Callable[..., Any]:
        """A listener for SQLAlchemy's `do_connect`."""

        def connect(dialect: Any, record: Any, args: Any, options: dict[str, Any]) -> Any:
            connection = cls.connect(*args, **{"connect_timeout": math.ceil(patience), **options})
            connection.patience = patience
            return connection

        return connect

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, self.patience if timeout is None else timeout)
        except psycopg.OperationalError as error:
            if error.sqlstate is None:  # the server has said nothing, so its state is unknown
                self.close()
            raise
