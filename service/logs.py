"""Logs, as one JSON object a line on standard error, alike in every process."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_EXTRAS = ("job_id", "method", "path", "operation", "status", "code", "seconds")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = vars(record)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: fields[name] for name in _EXTRAS if name in fields},
        }
        if request := request_id.get():
            line["request_id"] = request
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own message is left out: it may quote a user's rows.
            frames = [*traceback.format_tb(error.__traceback__), *getattr(error, "frames", ())]
            line |= {"exception": type(error).__name__, "traceback": "".join(frames)}
        return orjson.dumps(line, option=orjson.OPT_UTC_Z, default=str).decode()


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
