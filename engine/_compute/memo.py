"""Caching a function's results for as long as its first argument lives."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Work = TypeVar("Work", bound=Callable[..., Any])

_MOST_KEPT = 16  # results of one function for one model


def remembered(work: Work) -> Work:
    """For a function of a model or of rows, whose other arguments are told apart by their `repr`.
    Its result must not refer to the first. Concurrent callers wait for one computation."""
    memos: WeakKeyDictionary[Any, tuple[dict[str, Any], threading.RLock]] = WeakKeyDictionary()

    @functools.wraps(work)
    def recall(model: Any, *args: Any) -> Any:
        results, lock = memos.setdefault(model, ({}, threading.RLock()))
        with lock:
            key = repr(args)
            results[key] = results.pop(key) if key in results else work(model, *args)
            if len(results) > _MOST_KEPT:
                del results[next(iter(results))]
            return results[key]

    return cast(Work, recall)
