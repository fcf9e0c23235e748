"""The threads that apply each alias's feedback.

Changes are applied in the processes that serve, and not by a job: these have the model in memory
already, and a correction must not queue behind an hour's training.
"""

import logging
import threading
from contextlib import suppress

from sqlalchemy import Engine

from engine.options import Limits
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
        self._woken: dict[str, bool] = {}  # for each that has a thread, whether it was woken again
        self._lock, self._slots = threading.Lock(), threading.Semaphore(_CONCURRENT_ALIASES)

    def wake(self, name: str) -> None:
        with self._lock:
            if name not in self._woken:
                threading.Thread(target=self._process, args=[name], daemon=True).start()
            self._woken[name] = True

    def poll(self) -> None:
        """For jobs that have ended, and for work that a dead replica left."""
        for name in self._versions.feedback.aliases_with_work():
            self.wake(name)

    def _process(self, name: str) -> None:
        while self._take_wakeup(name):
            try:
                with self._slots, suppress(*OUTAGES, Unavailable, OSError):  # `poll` tries again
                    if self._advance(name):
                        self.wake(name)
            except Stale:
                self.wake(name)
            except Exception:
                logger.exception("An alias could not advance")

    def _take_wakeup(self, name: str) -> bool:
        with self._lock:
            if woken := self._woken.pop(name):
                self._woken[name] = False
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
            apply(versions, alias, batch, self._limits)
        alias = find(name)
        job_may_be_due = batch or has_new_base or versions.feedback.with_status(name, "learning")
        if alias and not alias.job and job_may_be_due:
            start_job(versions, self._queue, alias)
        return bool(batch)
