"""Keeping worker processes alive."""

import logging
import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from service.jobs.worker import work
from service.settings import Settings

logger = logging.getLogger(__name__)


@contextmanager
def worker_processes(settings: Settings) -> Iterator[None]:
    """Run the workers, and start another whenever one dies."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            worker = multiprocessing.get_context("spawn").Process(target=work, args=(settings,))
            worker.start()
            while not stopping.wait(0.5) and worker.is_alive():
                pass
            if not stopping.is_set():
                logger.error("A worker ended with code %s. Starting another.", worker.exitcode)
            worker.terminate()
            worker.join(10)
            worker.kill()

    threads = [threading.Thread(target=supervise) for _ in range(settings.workers)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
