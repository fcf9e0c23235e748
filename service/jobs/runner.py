"""Seeing one job through to its end: run it in a child, hold it to its limits, publish it.

The record is the only truth about a job. A run that finds it cancelled, deleted or claimed by
another run simply stops, so nothing else needs to reach a worker.
"""

import logging
import secrets
import threading
import time
from contextlib import suppress
from functools import partial

import orjson

from engine.errors import NearmarginError
from service.errors import MemoryLimit, NotFound, TimeLimit, TrainingFailed, WorkerLost
from service.processes import Child, ChildDied, call_by_name
from service.registry import ACTIVE, Record, Registry
from service.settings import Settings
from service.storage import Storage

_MOST_RUNS = 3
_LOOK_SECONDS = 0.02  # between two looks at a child's memory
_REPORT_SECONDS = 0.2

logger = logging.getLogger(__name__)

TASKS = "service.tasks"
Product = tuple[bytes, str | None]


class Runner:
    def __init__(self, settings: Settings, registry: Registry, storage: Storage) -> None:
        self._settings, self._registry, self._storage = settings, registry, storage
        self._name = secrets.token_hex(8)
        self._open = threading.Lock()

    def run(self, job_id: str) -> None:
        """Safe to call again after a crash at any point."""
        while (run := self._claim(job_id)) is not None:
            with suppress(ChildDied):
                self._attempt(run)
                break
        with self._open:
            if not self._is_active(run):
                self._storage.clear_job(job_id)

    def close(self) -> None:
        """Hand back the jobs in progress. Their `run` calls never return, so that DBOS still has
        them pending when the next worker starts."""
        self._open.acquire()
        self._registry.release(self._name)

    def _claim(self, job_id: str) -> Record | None:
        with self._open:
            return self._registry.claim(job_id, f"{self._name}-{secrets.token_hex(4)}")

    def _is_active(self, run: Record | None) -> bool:
        with suppress(NotFound):
            return run is not None and self._registry.state(run.kind, run.id)[0] in ACTIVE
        return False

    def _attempt(self, run: Record) -> None:
        try:
            product = self._watch(run)
        except NearmarginError as error:
            self._registry.fail(run, error)
            return
        if product is None:
            return
        outcome, checksum = run.outcome | orjson.loads(product[0]), product[1]
        draft = self._storage.draft(run.id, str(run.claim))
        publish = partial(self._storage.publish, draft, run.id) if checksum else None
        self._registry.finish(run, outcome, checksum, publish)

    def _watch(self, run: Record) -> Product | None:
        """The job's product, or None if the job stopped being this run's."""
        if run.crashes >= _MOST_RUNS:
            raise WorkerLost(
                f"The job's process died {_MOST_RUNS} times. The machine may be out of memory."
            )
        upload, draft = self._storage.upload(run.id), self._storage.draft(run.id, str(run.claim))
        with Child[Product](
            call_by_name, f"{TASKS}:{run.kind}", upload, run.options, draft
        ) as child:
            started = reported = time.monotonic()
            while not self._has_finished(child, run):
                self._enforce_limits(child, time.monotonic() - started)
                if time.monotonic() - reported > _REPORT_SECONDS:
                    if not self._registry.report(run, *child.news or (0.0, "starting")):
                        return None
                    reported = time.monotonic()
            return child.result

    def _has_finished(self, child: Child[Product], run: Record) -> bool:
        try:
            return child.wait(_LOOK_SECONDS)
        except MemoryError:
            raise MemoryLimit("The job asked for more memory than the machine has.") from None
        except (NearmarginError, OSError, RuntimeError) as error:
            if self._is_active(run):  # a cancelled job loses its files, which is no news
                logger.exception("Job %s failed", run.id)
            raise TrainingFailed(f"Training failed. {error}") from error

    def _enforce_limits(self, child: Child[Product], seconds: float) -> None:
        if seconds > (limit := self._settings.max_job_seconds):
            raise TimeLimit(
                f"The job ran past its limit of {limit:g} s. Send fewer rows, set `pca`, or raise "
                "NEARMARGIN_MAX_JOB_SECONDS."
            )
        if child.memory() > (limit := self._settings.max_job_bytes):
            raise MemoryLimit(
                f"The job passed its memory limit of {limit:,} bytes. Send fewer rows or features, "
                "or raise NEARMARGIN_MAX_JOB_BYTES."
            )
