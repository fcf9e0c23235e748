"""One run, and the checks at its end."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from benchmarks.backends import Production
from benchmarks.crash.chaos import Chaos
from benchmarks.crash.client import Broken, Client, expect
from benchmarks.crash.cluster import Cluster
from benchmarks.inspection import query, stored_files
from benchmarks.server import is_alive, until

MOST_WAIT_SECONDS = 30  # as docs/operations.md promises


def run(folder: Path, programs: Production | None, faults: int, seed: int) -> dict[str, float]:
    """What happened, in counts. Raises `Broken` if a promise was not kept."""
    stopping, started = threading.Event(), time.time()
    with Cluster(folder, programs) as cluster, ExitStack() as stack:
        chaos, urls = Chaos(cluster, seed), [api.url for api in cluster.apis]
        http = stack.enter_context(httpx.Client(timeout=120, trust_env=False))
        clients = [Client(f"client-{n}", urls, seed, http) for n in range(4)]
        pool = stack.enter_context(ThreadPoolExecutor(len(clients)))
        stack.callback(stopping.set)
        working = [pool.submit(client.work, stopping) for client in clients]
        with suppress(TimeoutError):  # so that there are models to damage from the first fault on
            until(lambda: any(client.target for client in clients))
        chaos.run(faults)
        stopping.set()
        while not all(work.done() for work in working):
            chaos.wait(0.2)
        for work in working:
            work.result()
        _audit(cluster, chaos, clients)
    _eventually(lambda: [process for process in cluster.seen if is_alive(process)], "left running")

    counts, wait = (
        sum((c.counts for c in clients), Counter[str]()),
        max(chaos.waits.values(), default=0),
    )
    expect(3 * counts["worker_lost"] <= faults, "jobs were given up too soon")
    expect(wait <= MOST_WAIT_SECONDS, f"a job waited {wait:.0f} s beside an idle worker")
    return {
        **dict(sorted(chaos.counts.items())),
        **dict(sorted(counts.items())),
        "longest wait of a job, s": round(wait, 1),
        "whole run, s": round(time.time() - started),
    }


def _audit(cluster: Cluster, chaos: Chaos, clients: list[Client]) -> None:
    shared = cluster.shared

    def unsettled() -> object:
        chaos.wait(0.2)
        starting = [node.folder.name for node in cluster.nodes if not node.is_ready()]
        return starting or query(shared, "SELECT id FROM records WHERE finished_at IS NULL")

    def misplaced() -> set[str]:
        named = {key for row in query(shared, "SELECT artifact, base FROM records") for key in row}
        return {file.name for file in stored_files(shared)} ^ (named - {None})

    def scraps() -> list[Path]:
        return [path for node in cluster.nodes for path in node.data_dir.glob("scratch/*/*")]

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
