"""Striking at random, and timing how long each job is left waiting."""

import random
import sqlite3
import time
from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import psycopg

from benchmarks.crash.cluster import Cluster
from benchmarks.crash.faults import Fault, possible_faults
from benchmarks.inspection import query
from benchmarks.server import Server, Worker

_AT_ONCE = 3
_LONG = 0.1  # the share of lasting faults that outlast every timeout


class Chaos:
    def __init__(self, cluster: Cluster, seed: int) -> None:
        self._cluster, self._random = cluster, random.Random(seed)
        self._faults = list(possible_faults(cluster))
        self._ongoing: dict[str, Future[None]] = {}  # by target
        self._looked = time.monotonic()
        self.counts: Counter[str] = Counter()
        # Seconds for which a sound, idle worker left a job as it was, by job, run and worker.
        self.waits: defaultdict[tuple[str, str | None, str], float] = defaultdict(float)

    def run(self, faults: int) -> None:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            while self.counts.total() < faults:
                self.wait(self._random.uniform(0.1, 0.8))
                (fault,) = self._random.choices(self._faults, [f.weight for f in self._faults])
                if self._is_due(fault):
                    with suppress(IndexError, psutil.NoSuchProcess):
                        self._strike(fault, pool)
            while self._ongoing:
                self.wait(0.2)

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)
        self._time_waits()
        for target in [target for target, end in self._ongoing.items() if end.done()]:
            self._ongoing.pop(target).result()
        self._cluster.revive()

    def _is_due(self, fault: Fault) -> bool:
        """Mostly at a node that is at work, and has a peer at work: a cluster that is down shows
        little."""
        if fault.target in self._ongoing or len(self._ongoing) == _AT_ONCE:
            return False
        role, is_kill = fault.target.partition("-")[0], fault.name.startswith("killed")
        peers = [node for node in self._cluster.nodes if node.folder.name.startswith(role)]
        if not is_kill or fault.name.endswith("job") or self._random.random() < 0.05:
            return True
        return all(node.folder.name not in self._ongoing and _is_up(node) for node in peers)

    def _strike(self, fault: Fault, pool: ThreadPoolExecutor) -> None:
        seconds = self._random.uniform(*(12, 16) if self._random.random() < _LONG else (0.5, 3))
        (struck := ExitStack()).enter_context(fault.strike())

        def end() -> None:
            with struck:
                time.sleep(seconds * fault.lasts)

        self._ongoing[fault.target] = pool.submit(end)
        self.counts[fault.name] += 1

    def _time_waits(self) -> None:
        """The clock stops while something that all the nodes share is at fault."""
        seconds, self._looked = time.monotonic() - self._looked, time.monotonic()
        if self._ongoing.keys() & {"database", "store", "shared"}:
            return
        with suppress(psycopg.OperationalError, sqlite3.OperationalError):
            jobs = query(
                self._cluster.shared, "SELECT id, claim FROM records WHERE finished_at IS NULL"
            )
            for node in self._cluster.workers:
                name = node.folder.name not in self._ongoing and node.is_running and node.name()
                if name and not any(claim and claim.startswith(name) for _, claim in jobs):
                    for job, claim in jobs:
                        self.waits[job, claim, name] += seconds


def _is_up(node: Server | Worker) -> bool:
    if isinstance(node, Worker):
        return node.is_ready()
    with suppress(httpx.TransportError):
        return node.http.get("/healthz", timeout=1).is_success
    return False
