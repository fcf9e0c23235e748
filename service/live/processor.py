"""The threads that apply each alias's feedback.

Changes are applied in the processes that serve, and not by a job: these have the model in memory
already, and a correction must not queue behind an hour's training.
"""

import logging
import threading
from contextlib import suppress

from sqlalchemy import Engine

from engine.options import Limits
from service import callers
from service.errors import Unavailable
from service.jobs import JobQueue
from service.live.applying import apply
from service.live.erasing import finish_erasures
from service.live.rebasing import end_job, start_job
from service.live.versions import Versions
from service.registry import OUTAGES, Aliases
from service.registry.feedback import Stale

_CONCURRENT_ALIASES = 4

logger = logging.getLogger(__name__)


class FeedbackProcessor:
    def __init__(
        self, database: Engine, versions: Versions, queue: JobQueue, limits: Limits
    ) -> None:
        self._database, self._versions, self._queue = database, versions, queue
        self._aliases, self._limits = Aliases(database), limits
        # For each that has a thread, whether it was woken again.
        self._woken: dict[str, bool] = {}
        self._lock, self._slots = threading.Lock(), threading.Semaphore(_CONCURRENT_ALIASES)

    def wake(self, name: str) -> None:
        key, project = callers.qualified(name), callers.project()
        with self._lock:
            if key not in self._woken:
                threading.Thread(target=self._process, args=[name, project], daemon=True).start()
            self._woken[key] = True

    def poll(self) -> None:
        """For jobs that have ended, and for work that a dead replica left."""
        for alias in self._versions.feedback.aliases_with_work():
            with callers.acting_for(alias.project):
                self.wake(alias.name)

    def _process(self, name: str, project: str) -> None:
        callers.caller.set(project)
        while self._take_wakeup(callers.qualified(name)):
            try:
                with self._slots, suppress(*OUTAGES, Unavailable, OSError):  # `poll` tries again
                    if self._advance(name):
                        self.wake(name)
            except Stale:
                self.wake(name)
            except Exception:
                logger.exception("An alias could not advance")

    def _take_wakeup(self, key: str) -> bool:
        with self._lock:
            if woken := self._woken.pop(key):
                self._woken[key] = False
            return woken

    def _advance(self, name: str) -> bool:
        """Whether any change was taken from the queue."""
        versions, find = self._versions, self._aliases.find
        alias, has_new_base = find(name), False
        if alias and alias.job:
            has_new_base = end_job(versions, alias)
            alias = find(name)
        if alias is None:
            return False
        finish_erasures(versions, self._database, alias)
        if batch := versions.feedback.next_batch(name):
            with callers.acting_for(batch[-1].created_by):
                apply(versions, alias, batch, self._limits)
        alias = find(name)
        job_may_be_due = batch or has_new_base or versions.feedback.with_status(name, "learning")
        if alias and not alias.job and job_may_be_due:
            start_job(versions, self._queue, alias)
        return bool(batch)
