"""Sharing the cores among requests, so that none starves another.

A request's cost is the CPU time that the last one like it took on that model. Brief work never
waits for costly work, which queues for a place, or is refused. Each class takes turns, and its
kernels run at low priority: every thread that wants the GIL or a core delays a single row.
"""

import asyncio
import math
import os
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from engine._compute.arrays import release_freed
from engine._compute.supervision import supervisor
from engine._compute.threads import CORES, new_pool
from service import metrics
from service.errors import Abandoned, Overloaded

Item = TypeVar("Item")
Result = TypeVar("Result")

hangup = ContextVar[asyncio.Future[None]]("hangup")  # done once the caller's connection has closed

_BRIEF_SECONDS = 0.02
_ROW_SECONDS = 0.002  # until a request has been measured
_BRIEF_THREADS, _BRIEF_PER_MODEL = 16, 4
_TURNS, _TURN_SECONDS = max(1, CORES // 2), 0.02  # for each class of work
_OVERRUN_SECONDS = 0.25
_PLACES, _PLACES_PER_MODEL = _TURNS + 7, _TURNS + 2
_TRIM_SECONDS = 0.1
_MAX_KINDS = 256  # whose costs are remembered for one model
_MAX_RETRY_SECONDS = 30


class Demand(NamedTuple):
    """What a request's cost depends on."""

    model: object  # or None
    kind: Hashable  # the operation and its options
    rows: int = 1000  # as many as it is likely to cost, where it has none
    nbytes: int = 0  # that it holds while it waits
    is_costly: bool = False  # whatever is measured, which leaves out a child process


@dataclass
class _Lane:
    """One model's share."""

    seconds: dict[int, float] = field(default_factory=dict)  # by kind, the last used last
    nbytes: int = 0
    brief: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_BRIEF_PER_MODEL))
    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_PLACES_PER_MODEL))
    queues: defaultdict[int, "_Queue"] = field(default_factory=lambda: defaultdict(_Queue))

    def learn(self, kind: int, seconds: float) -> None:
        self.seconds.pop(kind, None)
        self.seconds[kind] = seconds
        if len(self.seconds) > _MAX_KINDS:
            del self.seconds[next(iter(self.seconds))]


@dataclass
class _Queue:
    """Of one kind of request, so that sixteen of them take one place."""

    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_TURNS))
    length: int = 0


class _Run:
    """One request's computation, as the engine's `Supervisor`."""

    def __init__(self, kernels: ThreadPoolExecutor, on_pause: Callable[[], object]) -> None:
        self._kernels, self._on_pause, self._seconds = kernels, on_pause, list[float]()
        self.has_turn, self.is_abandoned = threading.Event(), False
        self.resumed = -math.inf  # when it last did, unless it is paused

    @property
    def seconds(self) -> float:
        """Of CPU, on all its threads."""
        return sum(self._seconds)

    def __call__(self, work: Callable[[], Result]) -> Result:
        supervisor.set(self)
        self.resumed = time.monotonic()
        self.checkpoint()
        try:
            return self._timed(work)
        finally:
            if self.seconds > _TRIM_SECONDS:  # or each thread would keep the most that it ever used
                release_freed()

    def checkpoint(self) -> None:
        if not self.has_turn.is_set():
            self.resumed = -math.inf
            self._on_pause()
            self.has_turn.wait()
            self.resumed = time.monotonic()
        if self.is_abandoned:
            raise Abandoned

    def submit(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        return self._kernels.submit(self._timed, work, item)

    def abandon(self, _: object = None) -> None:
        self.is_abandoned = True
        self.has_turn.set()

    def _timed(self, work: Callable[..., Result], *args: Any) -> Result:
        started = time.thread_time()
        try:
            return work(*args)
        finally:
            self._seconds.append(time.thread_time() - started)


class _Rota:
    """Round robin. A run goes on past its turn until its next checkpoint, and the next run waits
    for that. It waits only so long, so a run that is blocked in a lock cannot stop the rest."""

    def __init__(self) -> None:
        self._runs = deque[_Run]()
        self._timer: asyncio.TimerHandle | None = None

    def join(self, run: _Run) -> None:
        self._runs.append(run)
        self.deal()

    def leave(self, run: _Run) -> None:
        self._runs.remove(run)
        self.deal()

    def deal(self) -> None:
        runs, recently = [*self._runs], time.monotonic() - _OVERRUN_SECONDS
        for run in runs[_TURNS:]:
            if not run.is_abandoned:
                run.has_turn.clear()
        overrunning = sum(run.resumed > recently for run in runs[_TURNS:])
        for run in runs[: max(0, _TURNS - overrunning)]:
            run.has_turn.set()
        if self._timer is None and len(runs) > _TURNS:
            self._timer = asyncio.get_running_loop().call_later(_TURN_SECONDS, self._rotate)

    def _rotate(self) -> None:
        self._timer = None
        if self._runs and self._runs[0].has_turn.is_set():
            self._runs.rotate(-1)
        self.deal()


class _Crew:
    """The threads of one class of work."""

    def __init__(self, name: str, threads: int, niceness: int) -> None:
        self.threads, self.rota = ThreadPoolExecutor(threads, name), _Rota()
        # Only kernels step back. A thread that lost its core with the GIL would stop the loop too.
        self.kernels = new_pool(partial(_lower_priority, niceness))


class Admission:
    """Call it on the event loop."""

    def __init__(self, max_wait_seconds: float, max_bytes: int) -> None:
        self._max_wait, self._max_bytes = max_wait_seconds, max_bytes
        self._lanes = WeakKeyDictionary[object, _Lane]()
        self._places = asyncio.Semaphore(_PLACES)
        self._bytes = 0
        self._brief = _Crew("brief", _BRIEF_THREADS, niceness=5)
        self._costly = _Crew("costly", _PLACES, niceness=10)

    async def run(self, work: Callable[[], Result], demand: Demand) -> Result:
        """Raises `Overloaded` if it cannot start soon, and `Abandoned` if its caller hangs up."""
        owner = self if demand.model is None else demand.model
        if (lane := self._lanes.get(owner)) is None:
            lane = self._lanes[owner] = _Lane()
        kind = hash((demand.kind, demand.rows.bit_length()))

        def is_brief() -> bool:
            seconds = lane.seconds.get(kind, demand.rows * _ROW_SECONDS)
            return seconds < _BRIEF_SECONDS and not demand.is_costly

        if is_brief():
            async with self._waited_for(lane.brief):
                if is_brief():  # those ahead of it may have shown otherwise
                    return await self._finish(work, lane, kind, self._brief)
        async with self._place(lane, kind, demand.nbytes):
            with metrics.costly_running.track_inprogress():
                return await self._finish(work, lane, kind, self._costly)

    async def _finish(
        self, work: Callable[[], Result], lane: _Lane, kind: int, crew: _Crew
    ) -> Result:
        deal_again = partial(asyncio.get_running_loop().call_soon_threadsafe, crew.rota.deal)
        run, gone = _Run(crew.kernels, on_pause=deal_again), hangup.get()
        if gone.done():
            raise Abandoned
        gone.add_done_callback(run.abandon)
        crew.rota.join(run)
        try:
            result = await asyncio.wrap_future(crew.threads.submit(copy_context().run, run, work))
        except Exception:  # it would have taken longer still
            if run.seconds > lane.seconds.get(kind, _BRIEF_SECONDS):
                lane.learn(kind, run.seconds)
            raise
        finally:
            gone.remove_done_callback(run.abandon)
            run.abandon()  # in case this task was cancelled
            crew.rota.leave(run)
        lane.learn(kind, run.seconds)
        return result

    @asynccontextmanager
    async def _place(self, lane: _Lane, kind: int, nbytes: int) -> AsyncIterator[None]:
        queue = lane.queues[kind]
        # At best, those ahead of it keep every core busy.
        wait = max(0, queue.length - _TURNS + 1) * lane.seconds.get(kind, 0) / CORES
        has_room = self._has_room(lane, nbytes)
        queue.length += 1
        lane.nbytes += nbytes
        self._bytes += nbytes
        try:
            if wait > self._max_wait or not has_room:
                raise _overloaded(wait if has_room else self._max_wait / 2)
            async with self._waited_for(queue.places, lane.places, self._places):
                yield
        finally:
            queue.length -= 1
            lane.nbytes -= nbytes
            self._bytes -= nbytes
            if not queue.length:
                del lane.queues[kind]

    def _has_room(self, lane: _Lane, nbytes: int) -> bool:
        """However much the other models hold, each may hold a little."""
        if not (nbytes and self._bytes) or self._bytes + nbytes <= self._max_bytes:
            return True
        return lane.nbytes + nbytes <= self._max_bytes / _PLACES

    @asynccontextmanager
    async def _waited_for(self, *places: asyncio.Semaphore) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            deadline = asyncio.get_running_loop().time() + self._max_wait
            for place in places:
                await (self._queue_for(place, deadline) if place.locked() else place.acquire())
                held.callback(place.release)
            yield

    async def _queue_for(self, place: asyncio.Semaphore, deadline: float) -> None:
        gone, is_waiting = hangup.get(), True

        def give_up(_: object) -> None:
            if is_waiting and not timeout.expired():
                timeout.reschedule(0)

        metrics.waiting.inc()
        try:
            async with asyncio.timeout_at(deadline) as timeout:
                gone.add_done_callback(give_up)
                await place.acquire()
        except TimeoutError:
            raise (Abandoned() if gone.done() else _overloaded(self._max_wait / 2)) from None
        finally:
            is_waiting = False
            gone.remove_done_callback(give_up)
            metrics.waiting.dec()


def _overloaded(seconds: float) -> Overloaded:
    return Overloaded(
        "The server has too much costly work to start this soon. Try again after `Retry-After`, "
        "or send fewer such requests at once.",
        retry_after=min(max(1, math.ceil(seconds)), _MAX_RETRY_SECONDS),
    )


def _lower_priority(niceness: int) -> None:
    if sys.platform == "linux":  # elsewhere a priority is the whole process's
        os.nice(niceness)
