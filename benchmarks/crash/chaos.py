"""Killing processes, and bringing them back as an orchestrator would."""

import math
import random
import signal
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle

import httpx
import psutil
import psycopg

from benchmarks.backends import Backend
from benchmarks.inspection import Variables, query
from benchmarks.server import Server, Worker

_KILLS_PER_OUTAGE = 16
# What to kill, and how often. A whole group takes seconds of CPU to come back, and a job none.
_VICTIMS = {"job": 2, "worker process": 2, "worker group": 2, "API process": 1, "API group": 1}


class Chaos:
    def __init__(
        self, apis: list[Server], workers: list[Worker], shared: Variables, seed: int
    ) -> None:
        self.nodes: list[Server | Worker] = [*apis, *workers]
        self._apis, self._workers, self._shared = apis, workers, shared
        self._random = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.seen: set[psutil.Process] = set()
        self.moves: list[float] = []  # seconds from a worker's death to its job's next run
        self.calm_moves: list[float] = []  # of those, the ones that no outage held up
        self._last_outage = 0.0
        self._stranded: dict[tuple[str, str], float] = {}  # when, by job and dead run

    def run(self, kills: int, backends: Sequence[Backend]) -> None:
        turns = cycle(backends)
        outage: Future[None] | None = None
        with ThreadPoolExecutor(1) as pool:
            for kill in range(kills):
                if backends and kill % min(_KILLS_PER_OUTAGE, kills // 2 + 1) == 0:
                    if outage:
                        outage.result()
                    self.counts[f"{type(backend := next(turns)).__name__} outages"] += 1
                    outage = pool.submit(self._interrupt, backend, self._random.uniform(0.5, 4))
                self.wait(self._random.uniform(0.1, 1))
                while not self._kill(*self._random.choices([*_VICTIMS], [*_VICTIMS.values()])):
                    self.wait(0.3)
        if outage:
            outage.result()

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)
        self._time_moves()
        for node in self.nodes:
            if not node.is_running:  # killed, or started during an outage
                node.kill()
                node.launch()
            with suppress(psutil.NoSuchProcess):
                self.seen.update(node.family())

    def _kill(self, victim: str) -> bool:
        """Mostly a node at work that has a peer at work: a cluster that is down shows little."""
        peers: Sequence[Server | Worker] = self._apis if "API" in victim else self._workers
        working = [node for node in peers if _is_working(node)]
        if not (victim == "job" or len(working) > 1):
            if self._random.random() > 0.05:
                return False
            working = list(peers)
        if not working:
            return False
        node = self._random.choice(working)
        try:
            if victim == "job":
                self._random.choice(node.fits()).kill()
            elif "group" in victim:
                self._strand(node)
                node.stop(signal.SIGKILL, whole_group=True)
                if self._random.random() < 0.5:  # a new machine, which finds no trace of the old
                    node.settings["data_dir"] = node.folder / f"data-{self.counts.total()}"
            else:
                first = psutil.Process(node.process.pid)
                members = [p for p in first.children() if "spawn_main" in " ".join(p.cmdline())]
                if (member := self._random.choice([first, *members * 3])) != first:
                    self._strand(node)
                member.kill()
        except (IndexError, psutil.NoSuchProcess):
            return False
        self.counts[f"{victim} kills"] += 1
        return True

    def _interrupt(self, backend: Backend, seconds: float) -> None:
        self._last_outage = math.inf
        with backend.stopped():
            time.sleep(seconds)
        self._last_outage = time.monotonic()

    def _strand(self, node: Server | Worker) -> None:
        names = tuple(node.names()) if isinstance(node, Worker) else ()
        with suppress(psycopg.OperationalError):
            for run in query(self._shared, "SELECT id, claim FROM records WHERE claim IS NOT NULL"):
                if run[1].startswith(names):
                    self._stranded.setdefault(run, time.monotonic())

    def _time_moves(self) -> None:
        if not self._stranded:
            return
        with suppress(psycopg.OperationalError):
            claims = dict(query(self._shared, "SELECT id, claim FROM records"))
            for job, claim in [run for run in self._stranded if claims.get(run[0]) != run[1]]:
                since = self._stranded.pop((job, claim))
                if job in claims:  # else it was deleted
                    self.moves.append(time.monotonic() - since)
                    if since > self._last_outage:
                        self.calm_moves.append(self.moves[-1])


def _is_working(node: Server | Worker) -> bool:
    if isinstance(node, Worker):
        return node.is_ready()
    with suppress(httpx.TransportError):
        return node.http.get("/healthz", timeout=1).is_success
    return False
