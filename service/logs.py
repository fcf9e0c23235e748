"""Logs, as one JSON object a line on standard error, alike in every process."""

import logging
import os
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from service.callers import caller

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_EXTRAS = ("job_id", "status")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = vars(record)
        line = {name: fields[name] for name in _EXTRAS if name in fields}
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own message is left out: it may quote a user's rows.
            frames = [*traceback.format_tb(error.__traceback__), *getattr(error, "frames", ())]
            line |= {"exception": type(error).__name__, "traceback": "".join(frames)}
        return _line(record.levelname.lower(), record.name, record.getMessage(), line).decode()


def log_request(**fields: Any) -> None:
    """Straight to the stream: `logging` would take longer than a prediction does."""
    with suppress(OSError):
        os.write(2, _line("info", "service.requests", "Request", fields) + b"\n")


def _line(level: str, logger: str, message: str, fields: dict[str, Any]) -> bytes:
    line = {"time": datetime.now(UTC), "level": level, "logger": logger, "message": message}
    if request := request_id.get():
        line["request_id"] = request
    if name := caller.get():
        line["caller"] = name
    return orjson.dumps(line | fields, option=orjson.OPT_UTC_Z, default=str)


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("service", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
    queue = logging.getLogger("dbos")  # given no handler, it would add one of its own
    queue.handlers, queue.propagate = [handler], False
    queue.setLevel(logging.WARNING)
