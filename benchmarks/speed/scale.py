"""Time and memory as tables and models multiply. Memory is read from Linux's /proc."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks.datasets import read
from benchmarks.server import Server
from benchmarks.speed.bench import Bench, Figure, npz, predict, train

_MILLION, _WIDTH = 1_000_000, 50


class Job(NamedTuple):
    seconds: float
    fit_seconds: float
    peak: float  # MB resident, in the largest process: the API, a reader or the job


def growth(bench: Bench) -> Iterator[Figure]:
    small, large = (_enlarged_mnist(bench, rows) for rows in (_MILLION // 10, _MILLION))
    for algorithm in ("simba", "auto"):
        less, more = (_job(bench, rows, algorithm=algorithm, holdout=0) for rows in (small, large))
        for what, unit in (("peak", "MB"), ("fit_seconds", "s")):
            before, after = getattr(less, what), getattr(more, what)
            yield Figure(
                f"`{algorithm}`, 1,000,000 rows, `holdout: 0` ({more.seconds:.0f} s): {what}",
                f"{after:.4g} {unit}",
                f"100,000 rows: {before:.4g} {unit}",
                f"{after / before:.1f} times",
            )


def million(bench: Bench) -> Iterator[Figure]:
    rows, size = _enlarged_mnist(bench, _MILLION), _MILLION * _WIDTH * 8 / 1e6
    job, measure = _job(bench, rows), "A default job on 1,000,000 × 50"
    ratio = f"{job.peak / size:.1f} times"
    yield Figure(
        f"{measure} ({job.seconds:.0f} s): peak",
        f"{job.peak:.0f} MB",
        f"the rows: {size:.0f} MB",
        ratio,
    )


def ten_million(bench: Bench) -> Iterator[Figure]:
    less, more = (_job(bench, _enlarged_mnist(bench, n * _MILLION, 20), width=20) for n in (1, 10))
    measure, size = "A default job on 10,000,000 × 20", 10 * 20 * 8
    ratio = f"{more.peak / size:.1f} times"
    yield Figure(f"{measure}: peak", f"{more.peak:.0f} MB", f"the rows: {size} MB", ratio)
    against, ratio = (
        f"1,000,000 × 20: {less.seconds:.0f} s",
        f"{more.seconds / less.seconds:.1f} times",
    )
    yield Figure(measure, f"{more.seconds:.0f} s", against, ratio)


def sharing(bench: Bench) -> Iterator[Figure]:
    server = bench.enter_context(Server(bench.folder, processes=2))
    _, path = train(server, _enlarged_mnist(bench, 300_000), algorithm="euclidean", holdout=0)
    queries = npz(X=read(bench.data, "mnist-test")[0][:2000])
    for _ in range(20):  # each on a new connection, so that both processes get some
        server.http.post(f"{path}/predict", content=queries, headers={"Connection": "close"})
    maps = [m for each in server.family() for m in each.memory_maps() if ".joblib" in m.path]
    held, seen = (sum(getattr(m, kind) for m in maps) / 1e6 for kind in ("pss", "rss"))
    measure = f"One model in {len(maps)} HTTP processes"
    yield Figure(measure, f"{held:.0f} MB", f"unshared: {seen:.0f} MB", "")


def multitude(bench: Bench) -> Iterator[Figure]:
    limit, (X, y, _, _) = 50_000_000, bench.split("segmentation")
    server = bench.enter_context(Server(bench.folder, max_cache_bytes=limit, workers=2))
    rows, api = npz(X=X[:300], y=y[:300]), psutil.Process(server.process.pid)
    with ThreadPoolExecutor(8) as pool:
        jobs = [*pool.map(lambda _: train(server, rows, algorithm="rca"), range(1000))]
    queries = npz(X=X[:5])
    predict(server, jobs[0][1], queries, include="sets,novelty")
    before, most = api.memory_info().rss, 0
    for _, path in jobs * 2:
        predict(server, path, queries, include="sets,novelty")
        most = max(most, api.memory_info().rss - before)
    ours, against = f"{most / 1e6:.0f} MB more", f"the cache's limit: {limit / 1e6:.0f} MB"
    yield Figure("Serving 1,000 small models in turn", ours, against, "")


def _enlarged_mnist(bench: Bench, rows: int, width: int = _WIDTH) -> bytes:
    """mnist's 60,000 × 50. Any further rows are copies with 2% of noise."""
    X, y = read(bench.data, "mnist-train")
    X, source = X[:, :width], np.arange(rows) % len(X)
    noise = np.random.default_rng(0).normal(size=(rows, width)) * 0.02 * X.std(axis=0)
    noise[: len(X)] = 0
    return npz(X=X[source] + noise, y=y[source])


def _job(
    bench: Bench,
    rows: bytes,
    width: int = _WIDTH,
    **options: Any,
) -> Job:
    """Train and predict on a new server, whose processes' high-water marks are then this job's."""
    queries = npz(X=read(bench.data, "mnist-test")[0][:, :width])
    with Server(bench.folder / f"{time.time_ns()}") as server:
        train(server, npz(X=[[0], [1]], y=[0, 1]), algorithm="euclidean")  # its worker has started
        training, (seconds, path) = server.peak_memory(lambda: train(server, rows, **options))
        predicting, _ = server.peak_memory(lambda: predict(server, path, queries))
        fit_seconds = server.http.get(path).json()["fit_seconds"]
        server.http.delete(path)
    return Job(seconds, fit_seconds, max(training, predicting))


MEASURES = growth, million, ten_million, sharing, multitude
