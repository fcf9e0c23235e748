"""What a worker does for batches, beside scoring their parts. Each step is safe to repeat."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sqlalchemy import Engine
from sqlalchemy.exc import IntegrityError

from engine.notices import merged, notice_of
from service.callers import acting_for, qualified
from service.errors import NotFound
from service.jobs.files import release
from service.parts import merged_types, read_entries
from service.registry import Batches, Log, Record, Registry
from service.registry.log import Line
from service.storage import Store


class BatchKeeper:
    def __init__(self, database: Engine, store: Store, max_log_bytes: int) -> None:
        self._batches, self._registry = Batches(database), Registry(database)
        self._log, self._store, self._max_log_bytes = Log(database), store, max_log_bytes

    def log(self, run: Record, draft: Path) -> None:
        """Put any entries that a job left beside its draft in its alias's log."""
        rows = nbytes = 0
        with acting_for(run.project), suppress(IntegrityError):  # the alias has been deleted
            for entries in read_entries(draft):
                alias, at = qualified(run.outcome["alias"]), run.outcome["at"]
                is_wanted = at >= self._log.starts().get(alias, float("inf"))
                if not (is_wanted and self._registry.report(run, 1.0, "logging")):
                    return
                self._log.write(lines := [Line(alias, *each, at) for each in entries])
                rows, nbytes = rows + len(lines), nbytes + sum(line.nbytes for line in lines)
            if rows:
                self._log.trim(run.outcome["alias"], nbytes / rows, self._max_log_bytes)

    def settle(self, job_id: str) -> None:
        """If that is a batch, note its progress, or end it once its parts have ended."""
        if base := self._batches.settle(job_id, _summary):
            release(self._store, self._registry, job_id, base)

    def round(self) -> None:
        for batch_id in self._batches.begun():
            self.settle(batch_id)
        for batch_id in self._batches.expired():
            with suppress(NotFound):  # another worker was first
                self._registry.delete("batch", batch_id)
            release(self._store, self._registry, batch_id)


def _summary(own: dict[str, Any], parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    warnings = merged((0, [*map(notice_of, each["warnings"])]) for each in (own, *parts))
    types = merged_types(part["types"] for part in parts)
    return own | {"warnings": [*map(asdict, warnings)], "types": types}
