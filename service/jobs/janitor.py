"""What every worker does beside its jobs: hand on the work of the dead."""

import logging
from collections import Counter

from dbos import DBOS

from service.jobs.queue import QUEUE, JobQueue
from service.jobs.runner import Runner
from service.registry import Workers

# Silence is counted in rounds that reached the database, so that an outage makes nobody look dead.
_SILENT_ROUNDS = 10
_RECONCILE_ROUNDS = 5

logger = logging.getLogger(__name__)


class Janitor:
    def __init__(self, runner: Runner, queue: JobQueue, workers: Workers) -> None:
        self._runner, self._queue, self._workers = runner, queue, workers
        self._rounds = 0
        self._unchanged: Counter[tuple[str, int]] = Counter()  # rounds, by worker and its beats
        self._untouched: Counter[str] = Counter()  # rounds, by job that is ours but not running

    def round(self) -> None:
        """To be called about once a second."""
        holders, beats = self._queue.holders(), self._workers.beats()
        self._unchanged = Counter({beat: self._unchanged[beat] + 1 for beat in beats.items()})
        silent = [name for (name, _), rounds in self._unchanged.items() if rounds > _SILENT_ROUNDS]
        if silent:
            logger.warning("Taken for dead: %s", ", ".join(silent))
            self._workers.remove(silent)
        if gone := [name for name in {*holders.values()} if name in silent or name not in beats]:
            DBOS.recover_workflows(gone)

        # An outage can hide from DBOS that it has taken a job, which it would then hold for good.
        ours = [job for job, name in holders.items() if name == self._runner.name]
        idle = [job for job in ours if job not in self._runner.jobs]
        self._untouched = Counter({job: self._untouched[job] + 1 for job in idle})
        self._queue.drop(
            [job for job, rounds in self._untouched.items() if rounds > _SILENT_ROUNDS]
        )

        if self._rounds % _RECONCILE_ROUNDS == 0:
            self._queue.reconcile()
        self._rounds += 1
        DBOS.wake_queue(QUEUE)  # after an outage, its own polling has backed off for minutes
