"""Exact search, and the rules that are built on it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import faiss
import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from benchmarks.common import timed
from benchmarks.speed.bench import Bench, Figure, npz, predict, train
from engine import LocalRidgeClassifier, RBWNNClassifier, SimbaMetric
from engine._compute.arrays import Floats, slices
from engine._compute.threads import CORES
from engine.neighbors import Index


def learned(bench: Bench) -> Iterator[Figure]:
    for name in ("mnist", "letter"):
        X, y, X_test, _ = bench.split(name)
        metric = SimbaMetric().fit(X, y)
        points, queries = metric.transform(X), metric.transform(X_test)
        ours, measure = _ours(points, queries, 1), f"1-NN under `simba`, {name}"
        yield Figure.race(measure, ours, "faiss", _faiss(points, queries, 1), 6)
        yield Figure.race(measure, ours, "the matrix product", _product(points, queries), None)


def batch(bench: Bench) -> Iterator[Figure]:
    X, y, X_test, _ = bench.split("mnist")
    _, path = train(bench.server, npz(X=X, y=y), algorithm="simba", scaling="uniform", holdout=0)
    ours, _ = timed(partial(predict, bench.server, path, npz(X=X_test)), 5)
    L = np.array(bench.server.http.get(f"{path}/metric").json()["L"])
    theirs = _faiss(X @ L.T, X_test @ L.T, 1)
    yield Figure.race("That mnist batch as one request", ours, "faiss's search", theirs, 4)


def wide(bench: Bench) -> Iterator[Figure]:
    X, _, X_test, _ = bench.split("banking77")
    noise = np.random.default_rng(0).normal(size=(len(X) + len(X_test), X.shape[1]))
    tables = {"banking77": (X, X_test), "noise of its shape": np.split(noise, [len(X)])}
    for name, (points, queries) in tables.items():
        for k in (1, 96):
            ours, theirs = _ours(points, queries, k), _faiss(points, queries, k)
            yield Figure.race(f"{name}, k = {k}", ours, "faiss", theirs, (name == "banking77") * 1)
    measure, ours = "noise of its shape, k = 1", _ours(points, queries, 1)
    yield Figure.race(measure, ours, "the matrix product", _product(points, queries), None)


def narrow(bench: Bench) -> Iterator[Figure]:
    points, queries = np.split(np.random.default_rng(0).normal(size=(1_005_000, 8)), [1_000_000])
    peers = {
        "`cKDTree`": timed(partial(cKDTree(points).query, queries, workers=-1), 3)[0],
        "faiss": _faiss(points, queries, 1, repeats=1),
    }
    faster = min(peers, key=peers.__getitem__)
    yield Figure.race("1,000,000 × 8, normal", _ours(points, queries, 1), faster, peers[faster], 1)


def rules(bench: Bench) -> Iterator[Figure]:
    X, y, X_test, _ = bench.split("mnist")
    machine, metric = SVC(cache_size=2000).fit(X, y), SimbaMetric().fit(X, y)
    with ThreadPoolExecutor(CORES) as pool:  # libsvm has no threads of its own
        theirs, _ = timed(lambda: [*pool.map(machine.predict, np.array_split(X_test, CORES))], 2)
    for name, rule in {"rbwnn": RBWNNClassifier(), "local_ridge": LocalRidgeClassifier()}.items():
        rule.fit(metric.transform(X), y)
        ours, _ = timed(lambda: rule.predict(metric.transform(X_test)), 4)  # noqa: B023
        yield Figure.race(f"`{name}` under `simba`, mnist", ours, "`SVC.predict`", theirs, 5)


def _ours(points: Floats, queries: Floats, k: int) -> float:
    seconds, found = timed(partial(Index(points).nearest, queries, k), 5)
    checked = 2**28 // points.size
    exact = cdist(queries[:checked], points)
    exact = np.sort(np.partition(exact, k - 1, axis=1)[:, :k], axis=1)
    np.testing.assert_allclose(found.distances[:checked], exact, rtol=1e-12)
    return seconds


def _faiss(points: Floats, queries: Floats, k: int, repeats: int = 3) -> float:
    (index := faiss.IndexFlatL2(points.shape[1])).add(points.astype(np.float32))
    return timed(partial(index.search, queries.astype(np.float32), k), repeats)[0]


def _product(points: Floats, queries: Floats) -> float:
    """What a brute force must pay: the product alone, in float32, in blocks that stay cached."""
    left, right = queries.astype(np.float32), points.astype(np.float32)
    blocks = [(a, b) for a in slices(len(left), 1024) for b in slices(len(right), 1024)]
    return timed(lambda: [(left[a] @ right[b].T).shape for a, b in blocks], 3)[0]


MEASURES = learned, batch, wide, narrow, rules
