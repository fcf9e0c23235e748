"""Costly, mixed and abandoned requests against one server, under a memory cap.

It fails if any answer is a 500, the server dies, or it is still busy once its callers have gone.
It also times a single row beside each load.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from benchmarks.common import table
from benchmarks.server import Server

_CALLERS = 16
_PAUSE = 0.002  # between single rows
_IDLE_CPU = 0.1  # of a core


class Call(NamedTuple):
    path: str
    body: bytes | None = None
    patience: float = 120  # seconds, after which its caller hangs up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of each load")
    parser.add_argument("--cap", type=int, default=1500, help="MB for the HTTP process and readers")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        first, second = (_train(server, seed) for seed in (0, 1))
        single = Call(f"{first}/predict", _records(1))
        _send(server.port, single)
        rows, faults = [], []
        with _capped(server, asked.cap) as peaks:
            for name, calls in _loads(first, second).items():
                alone = _p99(server, single, asked.seconds / 2)
                beside, statuses = _beside(server, single, calls, asked.seconds)
                idle = _seconds_to_idle(server)
                counts = ", ".join(f"{status}: {n}" for status, n in sorted(statuses.items()))
                rows.append((name, alone, beside, beside / alone, counts, idle, int(max(peaks))))
                print(*rows[-1], file=sys.stderr)
                peaks[:] = peaks[-1:]
                faults += [f"{name}: {each}" for each in statuses.keys() - {"200", "429", "gone"}]
                faults += [f"{name}: still busy"] * (idle > 2)
        header = (
            "p99 alone, ms",
            "beside them",
            "ratio",
            "their answers",
            "idle after, s",
            "peak MB",
        )
        print(table(("sixteen callers ask for", *header), rows, digits=1))
    sys.exit("\n".join(faults) or 0)


def _loads(first: str, second: str) -> dict[str, list[Call]]:
    few, many = _records(30), _csv(10_000)
    mixed = [
        Call(f"{first}/predict?include=reasons", _csv(1000)),
        Call(f"{second}/predict?include=neighbors", many),
        Call(f"{second}/predict?include=probabilities,sets,novelty", _records(2000)),
        Call(f"{first}/predict", _csv(100_000)),
        Call(f"{first}/neighbors?k=100", _csv(1000)),
        Call(f"{second}/evaluate", _csv(10_000, labelled=True)),
        Call(f"{first}/drift", many),
        Call(f"{second}/transform", many),
        Call("/previews", _csv(10_000, labelled=True)),
        Call(f"{first}/importance"),
        Call(f"{second}/margins/plot"),
        Call(f"{first}/projection"),
    ]
    return {
        "reasons for 30 rows, of another model": [Call(f"{second}/predict?include=reasons", few)],
        "the same, of its own model": [Call(f"{first}/predict?include=reasons", few)],
        "the neighbours of 10,000 rows": [mixed[1]],
        "twelve kinds of work": mixed,
        "the same, and hang up after 0.3 s": [call._replace(patience=0.3) for call in mixed],
    }


def _table(count: int, seed: int) -> pd.DataFrame:
    """Eight numbers, three categories and a noisy label."""
    generator = np.random.default_rng(seed)
    x, kinds = generator.normal(size=(8, count)).round(3), generator.integers(5, size=(3, count))
    score = x[0] * x[1] + np.sin(2 * x[2]) + x[3] + kinds[0] % 2 + generator.normal(size=count)
    columns = {f"x{at}": column for at, column in enumerate(x)}
    columns |= {f"c{at}": np.array([*"abcde"])[column] for at, column in enumerate(kinds)}
    return pd.DataFrame(columns | {"label": np.where(score > 0.4, "high", "low")})


def _csv(count: int, *, labelled: bool = False, seed: int = 2) -> bytes:
    return _table(count, seed).iloc[:, : None if labelled else -1].to_csv(index=False).encode()


def _records(count: int) -> bytes:
    return json.dumps({"records": _table(count, 2).iloc[:, :-1].to_dict("records")}).encode()


def _train(server: Server, seed: int) -> str:
    response = server.http.post("/models?wait=300", content=_csv(5000, labelled=True, seed=seed))
    return response.raise_for_status().headers["location"]


def _send(port: int, call: Call, deadline: float = np.inf) -> tuple[str, float]:
    """The status, and the seconds for which the server asks it to stay away."""
    patience = max(0.01, min(call.patience, deadline - time.monotonic()))
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=patience)) as connection:
        try:
            connection.request("POST" if call.body else "GET", call.path, call.body)
            response = connection.getresponse()
            while response.read(2**18):
                pass
        except TimeoutError:
            return "gone", 0
        return str(response.status), float(response.getheader("retry-after", 0))


def _p99(server: Server, single: Call, seconds: float) -> float:
    """In milliseconds."""
    deadline = time.monotonic() + seconds

    def bodies() -> Iterator[bytes]:
        while single.body and time.monotonic() < deadline:
            yield single.body
            time.sleep(_PAUSE)

    return 1000 * float(np.percentile(server.latencies(single.path, bodies()), 99))


def _beside(
    server: Server, single: Call, calls: list[Call], seconds: float
) -> tuple[float, Counter[str]]:
    """The single row's p99, and the others' statuses. They call from a process of their own, at a
    low priority, as if from another machine."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_step_back).result()
        load = pool.submit(_load, server.port, calls, seconds)
        return _p99(server, single, seconds), load.result()


def _step_back() -> None:
    os.nice(10)


def _load(port: int, calls: list[Call], seconds: float) -> Counter[str]:
    """Whoever is still waiting at the end hangs up."""
    deadline = time.monotonic() + seconds

    def caller(seed: int) -> list[str]:
        statuses, choices = [], random.Random(seed)
        while time.monotonic() < deadline:
            status, pause = _send(port, choices.choice(calls), deadline)
            statuses.append(status)
            time.sleep(max(0, min(pause, deadline - time.monotonic())))
        return statuses

    with ThreadPoolExecutor(_CALLERS) as pool:
        return sum(map(Counter, pool.map(caller, range(_CALLERS))), Counter())


def _seconds_to_idle(server: Server) -> float:
    process, started = psutil.Process(server.process.pid), time.monotonic()
    while (waited := time.monotonic() - started) < 60:
        if process.cpu_percent(0.2) <= 100 * _IDLE_CPU and not server.fits():
            break
    return waited


@contextmanager
def _capped(server: Server, megabytes: int) -> Iterator[list[float]]:
    """Kills the server when it passes the cap, as a container would. Gives the sizes seen."""
    process, sizes, over = psutil.Process(server.process.pid), [0.0], threading.Event()

    def watch() -> None:
        while not over.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                readers = sum(each.memory_full_info().uss for each in server.fits())
                sizes.append((process.memory_info().rss + readers) / 1e6)
            if sizes[-1] > megabytes:
                print(f"Killed at {sizes[-1]:,.0f} MB.", file=sys.stderr)
                return server.kill()
        return None

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield sizes
    finally:
        over.set()


if __name__ == "__main__":
    main()
