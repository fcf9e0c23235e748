"""Running a function in a child process, which can be watched, stopped, or left to crash."""

import gc
import multiprocessing
import os
import pkgutil
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any, Generic, Self, TypeVar

import psutil

from engine._compute.supervision import checkpoint
from engine.errors import NearmarginError
from service import logs

Result = TypeVar("Result")

FROZEN_SECONDS = 10  # after which a process is killed, so that its work can start again

_YOUNG_OBJECTS = 20_000  # more than the requests in flight hold, which free their own
_CONTEXT = multiprocessing.get_context("forkserver")
_parent: Connection | None = None
_told = 0.0, ""  # when, and at what stage


def start_collecting() -> None:
    """`service.cli` turns the collector off, since it would scan each import again and again. What
    exists by now is never scanned, which also keeps its pauses short."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.enable()


def preload(module: str) -> None:
    """Fork children from a server that has imported this module, so they start in milliseconds."""
    _CONTEXT.set_forkserver_preload(["service.cli", module])


class ForkServer:
    """The process that children are forked from, whose imports take seconds."""

    def __init__(self) -> None:
        self.is_ready = False
        self._once = threading.Lock()

    def start(self) -> None:
        """In the background. Call it at normal priority, which the process inherits."""
        if self._once.acquire(blocking=False):
            forkserver.ensure_running()
            threading.Thread(target=self._await_first_child, daemon=True).start()

    def _await_first_child(self) -> None:
        try:
            with suppress(ChildDied, EOFError, OSError):  # the next child will say so
                call_in_child(os.getpid)
        finally:
            self.is_ready = True


class ChildDied(Exception):
    """The process ended without an answer: it was killed, it crashed, or it froze."""


class Child(Generic[Result]):
    """Runs `function(*args)` for as long as the `with` block lasts."""

    def __init__(self, function: Callable[..., Result], *args: Any) -> None:
        self.news: Any = None  # the last thing that the child passed to `tell`
        self._frozen_for = 0.0
        self._pipe, self._childs_end = _CONTEXT.Pipe(duplex=False)
        self._process = _CONTEXT.Process(target=_run, args=(self._childs_end, function, args))

    def __enter__(self) -> Self:
        with self._childs_end:
            self._process.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def wait(self, seconds: float) -> bool:
        """Whether the function has returned, after a wait for news. Raises what it raised."""
        if not self._pipe.poll(seconds):
            self._frozen_for = self._frozen_for + seconds if self._is_frozen() else 0
            if self._frozen_for >= FROZEN_SECONDS:
                raise ChildDied
            return False
        try:
            kind, value = self._pipe.recv()
        except (EOFError, OSError):
            raise ChildDied from None
        if kind == "raised":
            raise value
        if kind == "returned":
            self.result: Result = value
        else:
            self.news = value
        return kind == "returned"

    def memory(self) -> int:
        """Resident bytes."""
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def _is_frozen(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self._process.pid).status() == psutil.STATUS_STOPPED
        return False


def call_in_child(function: Callable[..., Result], *args: Any) -> Result:
    with Child(function, *args) as child:
        while not child.wait(0.02):  # other requests wait for each checkpoint
            checkpoint()
        return child.result


def call_by_name(name: str, *args: Any) -> Any:
    """Lets a parent run `module:function` in a child without importing it itself."""
    return pkgutil.resolve_name(name)(*args)


def tell(fraction: float, stage: str) -> None:
    """From a child, set its `Child.news`. Each message wakes the parent, so most are dropped."""
    global _told
    assert _parent is not None
    if stage != _told[1] or time.monotonic() - _told[0] > 0.1:
        _told = time.monotonic(), stage
        _parent.send(("news", (fraction, stage)))


def when_orphaned(action: Callable[[], object]) -> None:
    """A parent that is killed with SIGKILL cannot stop its children, so they watch it."""
    if (parent := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        parent.join()
        action()

    threading.Thread(target=watch, daemon=True).start()


def _run(pipe: Connection, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    global _parent
    _parent = pipe
    start_collecting()
    for signal_number in (signal.SIGINT, signal.SIGTERM):  # sent to a whole group; the parent acts
        signal.signal(signal_number, signal.SIG_IGN)
    when_orphaned(lambda: os._exit(1))
    logs.configure()
    os.nice(10)  # predictions come first
    try:
        pipe.send(("returned", function(*args)))
    except (NearmarginError, OSError) as error:
        pipe.send(("raised", error))
    except MemoryError:
        pipe.send(("raised", MemoryError()))
    except Exception as error:  # it may not survive pickling, and its traceback would not
        failure = RuntimeError(f"{type(error).__name__}: {error}")
        vars(failure)["frames"] = traceback.format_tb(error.__traceback__)  # for the log
        pipe.send(("raised", failure))
