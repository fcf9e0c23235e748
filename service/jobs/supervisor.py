"""Keeping a worker process alive beside the API."""

import logging
import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from service.jobs.worker import work
from service.settings import Settings

logger = logging.getLogger(__name__)


@contextmanager
def worker_process(settings: Settings) -> Iterator[None]:
    """Run a worker, and start another whenever it dies."""
    stopping = threading.Event()

    def supervise() -> None:
        while settings.workers and not stopping.is_set():
            worker = multiprocessing.get_context("spawn").Process(target=work, args=(settings,))
            worker.start()
            while not stopping.wait(0.5) and worker.is_alive():
                pass
            if not stopping.is_set():
                logger.error("The worker ended with code %s. Starting another.", worker.exitcode)
            worker.terminate()
            worker.join(10)
            worker.kill()

    thread = threading.Thread(target=supervise, name="supervisor")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
