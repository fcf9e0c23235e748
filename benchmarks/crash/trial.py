"""One run, and the checks at its end."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from benchmarks.backends import Backend
from benchmarks.crash.chaos import Chaos
from benchmarks.crash.client import Broken, Client, expect
from benchmarks.inspection import Variables, query, stored_files
from benchmarks.server import Server, Worker, is_alive, until

_SWEEP_SECONDS = 10


def run(
    folder: Path, shared: Variables, backends: Sequence[Backend], kills: int, seed: int
) -> dict[str, float]:
    """What happened, in counts. Raises `Broken` if a promise was not kept."""
    apis = [Server(folder / f"api-{n}", (), shared, workers=0) for n in range(2)]
    workers = [
        Worker(folder / f"worker-{n}", shared, sweep_seconds=_SWEEP_SECONDS) for n in range(2)
    ]
    chaos, stopping, started = Chaos(apis, workers, shared, seed), threading.Event(), time.time()
    with ExitStack() as stack:
        for node in chaos.nodes:
            stack.callback(node.launch().kill)
        for node in chaos.nodes:
            node.wait_until_ready()
        http = stack.enter_context(httpx.Client(timeout=120, trust_env=False))
        clients = [Client(f"client-{n}", [api.url for api in apis], seed, http) for n in range(4)]
        pool = stack.enter_context(ThreadPoolExecutor(len(clients)))
        stack.callback(stopping.set)
        working = [pool.submit(client.work, stopping) for client in clients]
        with suppress(TimeoutError):  # so that there are models to damage from the first kill on
            until(lambda: any(client.target for client in clients))
        chaos.run(kills, backends)
        stopping.set()
        while not all(work.done() for work in working):
            chaos.wait(0.2)
        for work in working:
            work.result()
        _audit(chaos, clients, shared)
    _eventually(lambda: [process for process in chaos.seen if is_alive(process)], "left running")

    counts = sum((client.counts for client in clients), chaos.counts)
    expect(3 * counts["worker_lost"] <= chaos.counts.total(), "jobs were given up too soon")
    return {
        **dict(sorted(counts.items())),
        "jobs moved": len(chaos.moves),
        "longest move, s": round(max(chaos.moves, default=0), 1),
        "  with no outage, s": round(max(chaos.calm_moves, default=0), 1),
        "whole run, s": round(time.time() - started),
    }


def _audit(chaos: Chaos, clients: list[Client], shared: Variables) -> None:
    def unsettled() -> object:
        chaos.wait(0.2)
        starting = [node.folder.name for node in chaos.nodes if not node.is_ready()]
        return starting or query(shared, "SELECT id FROM records WHERE finished_at IS NULL")

    def misplaced() -> set[str]:
        named = {key for row in query(shared, "SELECT artifact, base FROM records") for key in row}
        return {file.name for file in stored_files(shared)} ^ (named - {None})

    def scraps() -> list[Path]:
        return [path for node in chaos.nodes for path in node.data_dir.glob("scratch/*/*")]

    _eventually(unsettled, "stuck")
    time.sleep(2)  # within which every replica must have seen each delete and alias move
    for client in clients:
        client.audit()
    jobs = {job_id: job for client in clients for job_id, job in client.jobs.items()}
    own = query(shared, "SELECT id FROM records WHERE made_by IS NULL")
    odd = jobs.keys() ^ {job_id for (job_id,) in own}
    expect(not odd, f"lost, made twice, or back from deletion: {odd}")
    expect(any(job.is_ready for job in jobs.values()), "no model was ever made")
    _eventually(misplaced, "orphaned or missing in the store")
    _eventually(scraps, "left in a scratch folder")


def _eventually(faults: Callable[[], object], complaint: str) -> None:
    try:
        until(lambda: not faults(), 120)
    except TimeoutError:
        raise Broken(f"{complaint}: {faults()}") from None
