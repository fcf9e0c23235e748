"""Who starts, who waits, who is refused and who is stopped. The work here goes on until told."""

import asyncio
import threading
import time

import pytest

from engine._compute.arrays import slices
from engine._compute.threads import CORES, in_parallel
from service.api.core.admission import Admission, Demand, hangup
from service.errors import Abandoned, Overloaded


class Model:
    pass


class Caller:
    """Of endless work, which knows nothing of checkpoints."""

    def __init__(self, admission, demand):
        self.steps, self.gone = 0, asyncio.Future()
        hangup.set(self.gone)
        self.task = asyncio.create_task(admission.run(self.work, demand))
        hangup.set(asyncio.Future())

    def work(self):
        in_parallel(self.step, 20_000, 1)

    def step(self, _):
        self.steps += 1
        time.sleep(0.001)

    async def hang_up(self):
        self.gone.set_result(None)
        with pytest.raises(Abandoned):
            await self.task


async def started(caller):
    async with asyncio.timeout(10):
        while not caller.steps:
            await asyncio.sleep(0.005)


def crowd(admission, demand):
    """More than may start."""
    return [Caller(admission, demand) for _ in range(CORES + 1)]


def test_work_stops_with_its_caller_and_a_gone_callers_never_starts():
    async def scenario():
        callers = crowd(Admission(60, 1), Demand(Model(), "costly"))
        await started(callers[0])
        for caller in reversed(callers):
            await caller.hang_up()
        assert callers[0].steps < 20_000
        assert callers[-1].steps == 0

    asyncio.run(scenario())


def test_a_crowd_holds_up_no_other_model_and_no_brief_request():
    async def scenario():
        admission, busy = Admission(60, 1), Model()
        callers = [each for kind in range(9) for each in crowd(admission, Demand(busy, kind))]
        other = Caller(admission, Demand(Model(), 0))
        await started(other)
        thread = await admission.run(threading.current_thread, Demand(busy, 0, rows=1))
        assert thread.name.startswith("brief")
        assert not any(caller.task.done() for caller in callers)
        await asyncio.gather(*(caller.hang_up() for caller in [other, *callers]))

    asyncio.run(scenario())


@pytest.mark.parametrize("rows", [1, 10**6], ids=["brief", "costly"])
def test_a_turn_passes_only_once_its_holder_has_stopped(rows, monkeypatch):
    monkeypatch.setattr("service.api.core.admission._TURNS", 1)
    monkeypatch.setattr("service.api.core.admission._OVERRUN_SECONDS", 60)
    running, company = set(), []

    def work():
        for _ in slices(2, 1):
            running.add(threading.get_ident())
            time.sleep(0.03)  # longer than a turn
            company.append(len(running))
            running.remove(threading.get_ident())

    async def scenario():
        admission = Admission(60, 1)
        hangup.set(asyncio.Future())
        await asyncio.gather(*(admission.run(work, Demand(Model(), 0, rows)) for _ in range(3)))

    asyncio.run(scenario())
    assert company == [1] * 6


def test_a_run_that_is_blocked_does_not_keep_its_turn(monkeypatch):
    monkeypatch.setattr("service.api.core.admission._TURNS", 1)

    async def scenario():
        admission, freed = Admission(60, 1), threading.Event()
        hangup.set(asyncio.Future())
        works = (lambda: freed.wait(10)), freed.set
        return await asyncio.gather(*(admission.run(work, Demand(Model(), 0)) for work in works))

    assert asyncio.run(scenario()) == [True, None]


def test_cost_is_learned_for_each_model_and_kind():
    def lane(seconds):
        started = time.thread_time()
        while time.thread_time() - started < seconds:
            pass
        return threading.current_thread().name.partition("_")[0]

    async def scenario():
        admission, model = Admission(60, 1), Model()
        hangup.set(asyncio.Future())
        slow, quick = Demand(model, "slow", rows=1), Demand(model, "quick", rows=10**6)
        assert [await admission.run(lambda: lane(0.03), slow) for _ in "12"] == ["brief", "costly"]
        assert [await admission.run(lambda: lane(0), quick) for _ in "12"] == ["costly", "brief"]
        assert await admission.run(lambda: lane(0), slow._replace(model=Model())) == "brief"

    asyncio.run(scenario())


@pytest.mark.parametrize(("wait", "nbytes"), [(0.05, 0), (60, 1000)])
def test_what_cannot_start_soon_or_fit_in_memory_is_refused(wait, nbytes):
    async def scenario():
        first, *others, last = crowd(Admission(wait, 100), Demand(Model(), 0, nbytes=nbytes))
        with pytest.raises(Overloaded) as refusal:
            await last.task
        assert refusal.value.retry_after >= 1
        assert not last.steps
        await started(first)  # which alone is over the limit on memory
        await first.hang_up()
        for caller in others:
            caller.gone.set_result(None)
        await asyncio.gather(*(caller.task for caller in others), return_exceptions=True)

    asyncio.run(scenario())
