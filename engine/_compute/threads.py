"""One thread pool for all compiled kernels.

numba's own parallel layers are either not thread-safe or not fork-safe, so kernels release the
GIL and run here instead.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from engine._compute.arrays import slices

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()
CORES = joblib.cpu_count()  # honours affinity and container quotas


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, "kernel", initializer=lambda: setattr(_thread, "pooled", True))


os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def _map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A single item runs in the caller's thread, so a small request never queues behind a large
    one. So does work that is already on the pool, which would otherwise wait for itself."""
    inline = len(items) < 2 or hasattr(_thread, "pooled")
    return list(map(work, items) if inline else _pool().map(work, items))


@contextmanager
def on_this_thread() -> Iterator[None]:
    """For work that must never queue for the pool."""
    _thread.pooled = True
    try:
        yield
    finally:
        del _thread.pooled


def in_parallel(work: Callable[[slice], object], count: int, size: int) -> None:
    """Call `work` on slices that cover `count` items, on all cores."""
    _map(work, list(slices(count, size)))


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Call `work`, which may use BLAS, on each item: one core apiece."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _map(work, items)


_thread_pools = functools.cache(ThreadpoolController)
