"""Keeping an alias's log: writing it behind the answers, and deleting what has expired.

A prediction only leaves its rows here, so neither a slow database nor a dead one can delay it. The
price is that a process which is killed loses those that it had not yet written.
"""

import logging
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sqlalchemy import Engine
from sqlalchemy.exc import IntegrityError

from engine._compute.arrays import slices
from engine.tables import Label, Rows, Schema
from service import callers, metrics
from service.registry import OUTAGES, Log
from service.registry.log import Line, entries_of
from service.registry.scrubbing import Scrubber, rewrite

WRITE_SECONDS = 0.1  # between two writes
_EXPIRY_SECONDS = 2
_CELLS_AT_ONCE = 50_000  # in one transaction
_MAX_WAITING_BYTES, _OVERHEAD = 2**27, 1500  # in all, and of Python's objects for one request

logger = logging.getLogger(__name__)


class _Answered(NamedTuple):
    """Some of one request's rows."""

    alias: str  # qualified
    model_id: str
    schema: Schema
    rows: Rows
    predictions: list[Label | None]
    at: float
    part: slice
    nbytes: int

    def lines(self) -> Iterator[Line]:
        rows, predictions = self.rows.part(self.part), self.predictions[self.part]
        entries = entries_of(self.model_id, self.schema, rows, predictions)
        return (Line(self.alias, *each, self.at) for each in entries)


class LogKeeper:
    def __init__(self, database: Engine, log: Log, max_bytes: int) -> None:
        self._log, self._max_bytes = log, max_bytes
        self._scrubber = Scrubber(partial(rewrite, database, "log", "scores"))
        self._waiting, self._waiting_bytes = deque[_Answered](), 0
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._rows, self._bytes = Counter[str](), Counter[str]()  # written since the last trim
        self._deleted = 0  # since the last scrub

    def offer(
        self, alias: str, model_id: str, schema: Schema, rows: Rows, predictions: list[Label | None]
    ) -> None:
        """Whether the alias keeps a log is asked later, so that no stale answer decides it."""
        now, count, name = time.time(), len(predictions), callers.qualified(alias)
        with self._lock:
            if self._waiting_bytes > _MAX_WAITING_BYTES:
                metrics.alias_rows_unlogged.labels(callers.project(), alias).inc(count)
                return
            for part in slices(count, _CELLS_AT_ONCE // len(schema.features) + 1):
                size = _OVERHEAD + rows.values.nbytes * (part.stop - part.start) // count
                answered = _Answered(name, model_id, schema, rows, predictions, now, part, size)
                self._waiting.append(answered)
                self._waiting_bytes += size

    def write(self) -> None:
        """All that has been offered so far. After an outage, the rest waits for the next call."""
        with self._writing:
            left = len(self._waiting)
            while left:
                left -= self._write_some(left)

    def expire(self, alias: str, before: float, most: float = math.inf) -> None:
        self._scrub_if_due(self._log.expire(alias, before, most))

    def keep_writing(self, stopping: threading.Event) -> None:
        _repeat(self.write, WRITE_SECONDS, stopping)

    def keep_tidy(self, stopping: threading.Event) -> None:
        _repeat(self._tidy, _EXPIRY_SECONDS, stopping)

    def _write_some(self, most: int) -> int:
        starts, lines = self._log.starts(), list[Line]()
        taken = cells = 0
        while taken < most and cells < _CELLS_AT_ONCE:
            answered, taken = self._waiting[taken], taken + 1
            if answered.at >= starts.get(answered.alias, math.inf):
                cells += answered.nbytes // 8
                try:
                    lines += answered.lines()
                except Exception:  # which must not hold up all the rest
                    logger.exception("Some answers could not be logged")
        if lines:
            self._log.write(lines)
        with self._lock:
            self._waiting_bytes -= sum(self._waiting.popleft().nbytes for _ in range(taken))
            for line in lines:
                self._rows[line.alias] += 1
                self._bytes[line.alias] += line.nbytes
        return taken

    def _tidy(self) -> None:
        for alias in self._log.expired():
            with callers.acting_for(alias.project):
                self.expire(alias.name, alias.log_start)
        with self._lock:
            grown = [name for name, size in self._bytes.items() if size > self._max_bytes / 50]
            sizes = {name: self._bytes.pop(name) / self._rows.pop(name) for name in grown}
        for name, size in sizes.items():
            project, _, alias_name = name.rpartition("/")
            with callers.acting_for(project or callers.DEFAULT):
                self._scrub_if_due(self._log.trim(alias_name, size, self._max_bytes))
        self._scrubber.catch_up()

    def _scrub_if_due(self, deleted: int) -> None:
        """Once as many entries have gone as are left, so that each pays for copying one other."""
        self._deleted += deleted
        if deleted and self._deleted >= self._log.count():
            self._deleted = 0
            self._scrubber.request()


def _repeat(chore: Callable[[], None], seconds: float, stopping: threading.Event) -> None:
    while not stopping.wait(seconds):
        try:
            with suppress(*OUTAGES, IntegrityError):  # or an alias has just been deleted
                chore()
        except Exception:
            logger.exception("The log of predictions could not be kept")
