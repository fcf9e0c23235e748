"""One thread pool for all compiled kernels.

numba's own parallel layers are either not thread-safe or not fork-safe, so kernels release the
GIL and run here instead.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from engine._compute.arrays import slices
from engine._compute.supervision import Supervisor, supervisor

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()
CORES = joblib.cpu_count()  # honours affinity and container quotas


def new_pool(prepare: Callable[[], object] = lambda: None) -> ThreadPoolExecutor:
    """A thread for each core, which first calls `prepare`."""

    def start() -> None:
        _thread.pooled = True
        prepare()

    return ThreadPoolExecutor(CORES, "kernel", start)


_pool = functools.cache(new_pool)
os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def _map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A single item runs in the caller's thread, so a small request never queues behind a large
    one. So does work that is already on the pool, which would otherwise wait for itself."""
    if len(items) < 2 or hasattr(_thread, "pooled"):
        return list(map(work, items))
    if (current := supervisor.get()) is not None:
        return _supervised_map(work, items, current)
    if not hasattr(_thread, "skips_queue"):
        return list(_pool().map(work, items))
    offered = [_pool().submit(work, item) for item in items[1:]]
    first = work(items[0])
    rest = zip(offered, items[1:], strict=True)
    return [first, *(work(item) if offer.cancel() else offer.result() for offer, item in rest)]


def _supervised_map(
    work: Callable[[Item], Result], items: Sequence[Item], current: Supervisor
) -> list[Result]:
    """Only a few items are handed out ahead, so that little runs on past a checkpoint."""
    ahead, futures = 2 * CORES, list[Future[Result]]()
    for item in items:
        if len(futures) >= ahead:
            futures[-ahead].result()
        current.checkpoint()
        futures.append(current.submit(work, item))
    return [future.result() for future in futures]


@contextmanager
def without_queueing() -> Iterator[None]:
    """Idle cores may help, but this thread takes back whatever the pool has not begun."""
    _thread.skips_queue = True
    try:
        yield
    finally:
        del _thread.skips_queue


def share(count: int, most: int) -> int:
    """The size of a slice that gives each core an equal part of `count` items, up to `most`."""
    return min(most, -(-count // CORES)) or 1


def in_parallel(work: Callable[[slice], object], count: int, size: int) -> None:
    """Call `work` on slices that cover `count` items, on all cores."""
    _map(work, list(slices(count, size)))


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Call `work`, which may use BLAS, on each item: one core apiece."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _map(work, items)


_thread_pools = functools.cache(ThreadpoolController)
