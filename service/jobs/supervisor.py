"""Keeping worker processes alive."""

import logging
import math
import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from service.jobs.worker import work
from service.processes import FROZEN_SECONDS
from service.settings import Settings

_CONTEXT = multiprocessing.get_context("spawn")
_LOOK_SECONDS = 0.25

logger = logging.getLogger(__name__)


@contextmanager
def worker_processes(settings: Settings) -> Iterator[None]:
    """Run the workers, and start another whenever one dies or freezes. Only its death frees
    the lock that a frozen one may hold on SQLite."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            pulse, workers_end = _CONTEXT.Pipe(duplex=False)
            worker = _CONTEXT.Process(target=work, args=(settings, workers_end))
            with pulse:
                with workers_end:
                    worker.start()
                if _froze(pulse, stopping):
                    worker.kill()
            worker.terminate()
            worker.join(10)
            worker.kill()
            if not stopping.wait(_LOOK_SECONDS):
                logger.error("A worker ended with code %s. Starting another.", worker.exitcode)

    threads = [threading.Thread(target=supervise) for _ in range(settings.workers)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()


def _froze(pulse: Connection, stopping: threading.Event) -> bool:
    """Waits until the worker ends, freezes or must stop. Silence is counted in looks, not by the
    clock, so that pausing a whole machine kills nothing."""
    silence = -math.inf  # until its imports are done
    with suppress(EOFError):
        while silence < FROZEN_SECONDS and not stopping.wait(_LOOK_SECONDS):
            silence += _LOOK_SECONDS
            while pulse.poll():
                pulse.recv_bytes()
                silence = 0
    return silence >= FROZEN_SECONDS
