"""Seeing one job through to its end: run it in a child, hold it to its limits, publish it.

The record is the only truth about a job. A run that finds it cancelled, deleted or claimed by
another run simply stops, so nothing else needs to reach a worker.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import orjson

from engine.errors import NearmarginError
from service.errors import MemoryLimit, TimeLimit, TrainingFailed, Unavailable, WorkerLost
from service.jobs.batches import BatchKeeper
from service.jobs.files import release
from service.jobs.memory import LedgerEntry
from service.processes import Child, ChildDied, call_by_name
from service.registry import ACTIVE, OUTAGES, Record, Registry
from service.scratch import Scratch, check_writable
from service.settings import Settings
from service.storage import Store, artifact_key, text_models, upload_key
from service.storage.folder import Folder

_MOST_RUNS = 3
_LOOK_SECONDS = 0.02  # between two looks at a child's memory
_REPORT_SECONDS = 0.2
_RETRY_SECONDS = 0.5

logger = logging.getLogger(__name__)

Product = tuple[bytes, str | None]
Result = TypeVar("Result")


class _Superseded(Exception):
    """The job is no longer this run's to do."""


class _DiskDown(Exception):
    """This machine can write nothing, so the job is left for another, or for later."""


class _Crowded(Exception):
    """Earlier jobs on this machine leave too little memory for this one."""

    def __init__(self, size: int) -> None:
        self.size = size  # that it had reached


class Runner:
    def __init__(
        self,
        settings: Settings,
        registry: Registry,
        store: Store,
        scratch: Scratch,
        batches: BatchKeeper,
    ) -> None:
        self._settings, self._registry, self._store = settings, registry, store
        self._scratch, self.name, self._batches = scratch, scratch.name, batches
        self.jobs: set[str] = set()  # in progress
        self._open = threading.Lock()

    def run(self, job_id: str) -> None:
        """Safe to call again after a crash at any point."""
        self.jobs.add(job_id)
        try:
            while self._disk_works() and (run := self._claim(job_id)) is not None:
                with suppress(ChildDied):
                    self._attempt(run)
                    self._tidy(run)
                    break
        except _DiskDown:
            _patiently(self._registry.release, self.name)
        finally:
            self.jobs.discard(job_id)
        while not self._disk_works():  # until this returns, DBOS gives the worker no other job
            time.sleep(_RETRY_SECONDS)

    def close(self) -> None:
        """Hand back the job in progress, and take no other."""
        self._open.acquire()
        self._registry.release(self.name)

    def _claim(self, job_id: str) -> Record | None:
        claim = f"{self.name}-{secrets.token_hex(4)}"
        with self._open:
            return _patiently(self._registry.claim, job_id, claim)

    def _attempt(self, run: Record) -> None:
        logger.info("Job started", extra={"job_id": run.id})
        try:
            outcome, key, checksum = self._produce(run, _MOST_RUNS)
        except _Superseded:
            return
        except NearmarginError as error:
            _patiently(self._registry.fail, run, error)
        else:
            _patiently(self._registry.finish, run, run.outcome | outcome, key, checksum)

    def _produce(self, run: Record, tries: int) -> tuple[dict[str, Any], str | None, str | None]:
        """The job's outcome, and its stored artifact's key and checksum."""
        if run.crashes >= _MOST_RUNS:
            raise WorkerLost(
                f"The job's process died {_MOST_RUNS} times. The machine may be out of memory."
            )
        try:
            with self._scratch.file() as folder:
                folder.mkdir()
                draft, keys = folder / "draft", [upload_key(run.id)]
                keys += [run.base] if run.base and run.task != "delta" else []
                encoders = self._settings.encoder_dir
                self._with_store(run, text_models.restore_all, self._store, encoders)
                with ExitStack() as files:
                    opened = (self._with_store(run, self._store.open, k, folder / k) for k in keys)
                    upload, *base = (Path(files.enter_context(file).name) for file in opened)
                    text, checksum = self._run_task(run, upload, run.options, draft, *base)
                outcome = orjson.loads(text)
                if encoder := outcome.get("text_model"):
                    keeping = self._store, encoders, encoder["checksum"]
                    self._with_store(run, text_models.keep, *keeping)
                if key := checksum and artifact_key(run.id, str(run.claim)):
                    self._with_store(run, self._store.put, key, draft)
                _patiently(self._batches.log, run, draft)
            return outcome, key, checksum
        except MemoryError:
            raise MemoryLimit("The job asked for more memory than the machine has.") from None
        except OSError as error:
            if not self._disk_works():
                raise _DiskDown from None
            if tries > 1:  # the fault may have just passed
                return self._produce(run, tries - 1)
            raise TrainingFailed(
                f"The job's files failed: {error.strerror or 'not found'}."
            ) from None

    def _disk_works(self) -> bool:
        try:
            check_writable(self._scratch.path)
            if isinstance(self._store, Folder):
                with suppress(Unavailable):  # which a job waits out
                    self._store.ping()
        except OSError:
            return False
        return True

    def _with_store(self, run: Record, action: Callable[..., Result], *args: Any) -> Result:
        """Wait out an outage of the store, for as long as a job may take."""
        deadline = time.monotonic() + self._settings.max_job_seconds
        while True:
            try:
                return action(*args)
            except Unavailable as error:
                if time.monotonic() > deadline:
                    raise TrainingFailed(
                        f"The job waited for as long as one may. {error}"
                    ) from None
            self._report(run, 0.0, "waiting for the store")
            time.sleep(_RETRY_SECONDS)

    def _run_task(self, run: Record, *arguments: Any) -> Product:
        """A job that is crowded out starts again when there is room for twice what it had reached,
        so that it does not start again often."""
        with LedgerEntry(self._settings.ledger_dir) as entry:
            while True:
                try:
                    return self._watch(run, entry, *arguments)
                except _Crowded as crowded:
                    entry.record(0)
                    while not entry.fits(2 * crowded.size, self._settings.max_total_job_bytes):
                        self._report(run, 0.0, "waiting for memory")
                        time.sleep(_REPORT_SECONDS)

    def _watch(self, run: Record, entry: LedgerEntry, *arguments: Any) -> Product:
        task = f"service.tasks:{run.task}"
        with Child[Product](call_by_name, task, *arguments) as child:
            started = reported = time.monotonic()
            while not self._has_finished(child, run):
                size = child.memory()
                self._enforce_limits(size, time.monotonic() - started)
                entry.record(size)
                if not entry.fits(size, self._settings.max_total_job_bytes):
                    raise _Crowded(size)
                if time.monotonic() - reported > _REPORT_SECONDS:
                    self._report(run, *child.news or (0.0, "starting"))
                    reported = time.monotonic()
            return child.result

    def _report(self, run: Record, fraction: float, stage: str) -> None:
        with suppress(*OUTAGES):  # the work goes on without the database
            if not self._registry.report(run, fraction, stage):
                raise _Superseded

    def _has_finished(self, child: Child[Product], run: Record) -> bool:
        try:
            return child.wait(_LOOK_SECONDS)
        except (NearmarginError, RuntimeError) as error:
            logger.exception("Job failed", extra={"job_id": run.id})
            raise TrainingFailed(f"The job failed. {error}") from error

    def _tidy(self, run: Record) -> None:
        """Remove this run's artifact unless it was published, and an ended job's rows."""
        state = _patiently(self._registry.states, [run.id]).get(run.id)
        if state is None or state.status not in ACTIVE:
            self._store.discard(upload_key(run.id))
        keys = artifact_key(run.id, str(run.claim)), run.base
        release(self._store, self._registry, *filter(None, keys))
        if run.parent is not None:
            _patiently(self._batches.settle, run.parent)
        status = "deleted" if state is None else state.status
        logger.info("Job left", extra={"job_id": run.id, "status": status})

    def _enforce_limits(self, size: int, seconds: float) -> None:
        if seconds > (limit := self._settings.max_job_seconds):
            raise TimeLimit(
                f"The job ran past its limit of {limit:g} s. Send fewer rows, set `pca`, or raise "
                "NEARMARGIN_MAX_JOB_SECONDS."
            )
        limit = min(self._settings.max_job_bytes, self._settings.max_total_job_bytes)
        if size > limit:
            raise MemoryLimit(
                f"The job passed its memory limit of {limit:,} bytes. Send fewer rows or features, "
                "or raise NEARMARGIN_MAX_JOB_BYTES, and NEARMARGIN_MAX_TOTAL_JOB_BYTES if set."
            )


def _patiently(action: Callable[..., Result], *args: Any) -> Result:
    """Wait out an outage of the database. The action must be safe to repeat."""
    while True:
        with suppress(*OUTAGES):
            return action(*args)
        time.sleep(_RETRY_SECONDS)
