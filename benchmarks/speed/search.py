"""Exact search, and the rules that are built on it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import faiss
import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

import engine
from benchmarks.common import timed
from benchmarks.speed.bench import Bench, Figure, npz, predict, train
from engine import LocalRidgeClassifier, RBWNNClassifier, SimbaMetric
from engine._compute.arrays import Floats, slices
from engine._compute.threads import CORES
from engine.inference.similar import NeighborOptions, similar
from engine.neighbors import Index
from engine.options import Limits
from engine.tables import Rows, Values


def learned(bench: Bench) -> Iterator[Figure]:
    for name in ("mnist", "letter"):
        X, y, X_test, _ = bench.split(name)
        metric = SimbaMetric().fit(X, y)
        points, queries = metric.transform(X), metric.transform(X_test)
        ours, measure = _ours(points, queries, 1), f"1-NN under `simba`, {name}"
        yield Figure.race(measure, ours, "faiss", _faiss(points, queries, 1))
        yield Figure.race(measure, ours, "the matrix product", _product(points, queries))


def batch(bench: Bench) -> Iterator[Figure]:
    X, y, X_test, _ = bench.split("mnist")
    _, path = train(bench.server, npz(X=X, y=y), algorithm="simba", scaling="uniform", holdout=0)
    ours, _ = timed(partial(predict, bench.server, path, npz(X=X_test)), 5)
    L = np.array(bench.server.http.get(f"{path}/metric").json()["L"])
    theirs = _faiss(X @ L.T, X_test @ L.T, 1)
    yield Figure.race("That mnist batch as one request", ours, "faiss's search", theirs)


def wide(bench: Bench) -> Iterator[Figure]:
    X, _, X_test, _ = bench.split("banking77")
    noise = np.random.default_rng(0).normal(size=(len(X) + len(X_test), X.shape[1]))
    tables = {"banking77": (X, X_test), "noise of its shape": np.split(noise, [len(X)])}
    for name, (points, queries) in tables.items():
        for k in (1, 96):
            ours, theirs = _ours(points, queries, k), _faiss(points, queries, k)
            yield Figure.race(f"{name}, k = {k}", ours, "faiss", theirs)
    measure, ours = "noise of its shape, k = 1", _ours(points, queries, 1)
    yield Figure.race(measure, ours, "the matrix product", _product(points, queries))


def narrow(bench: Bench) -> Iterator[Figure]:
    points, queries = np.split(np.random.default_rng(0).normal(size=(1_005_000, 8)), [1_000_000])
    peers = {
        "`cKDTree`": timed(partial(cKDTree(points).query, queries, workers=-1), 3)[0],
        "faiss": _faiss(points, queries, 1, repeats=1),
    }
    faster = min(peers, key=peers.__getitem__)
    yield Figure.race("1,000,000 × 8, normal", _ours(points, queries, 1), faster, peers[faster])


def rules(bench: Bench) -> Iterator[Figure]:
    X, y, X_test, _ = bench.split("mnist")
    machine, metric = SVC(cache_size=2000).fit(X, y), SimbaMetric().fit(X, y)
    with ThreadPoolExecutor(CORES) as pool:  # libsvm has no threads of its own
        theirs, _ = timed(lambda: [*pool.map(machine.predict, np.array_split(X_test, CORES))], 2)
    for name, rule in {"rbwnn": RBWNNClassifier(), "local_ridge": LocalRidgeClassifier()}.items():
        rule.fit(metric.transform(X), y)
        ours, _ = timed(lambda: rule.predict(metric.transform(X_test)), 4)  # noqa: B023
        yield Figure.race(f"`{name}` under `simba`, mnist", ours, "`SVC.predict`", theirs)


def filtered(bench: Bench) -> Iterator[Figure]:
    """By the path of `/neighbors`. A filter's first use, which marks the rows, is timed apart."""
    rng, rows = np.random.default_rng(0), 1_000_000
    X, y, X_test, _ = bench.split("mnist")
    source, share = np.arange(rows) % len(X), rng.random(rows)
    X = X[source] + rng.normal(size=(rows, X.shape[1])) * 0.02 * X.std(axis=0)
    options: Any = {"algorithm": "euclidean", "scaling": "uniform", "holdout": 0, "time_budget": 9}
    model = engine.train(np.c_[X, share], y[source], carry=[X.shape[1]], **options)
    (index := faiss.IndexFlatL2(X.shape[1])).add(X.astype(np.float32))

    def ask(queries: Floats, where: dict[str, Any]) -> Any:
        asked = NeighborOptions.model_validate({"where": where})
        return list(similar(model, Rows(Values(queries), None, []), asked, Limits()))

    def singly(where: dict[str, Any]) -> float:
        return timed(lambda: [ask(row[None], where) for row in X_test[:200]], 3)[0] / 200

    plain, batch = singly({}), X_test[:500]
    for passing in (0.001, 0.1, 0.9):
        where, name = {f"x{X.shape[1]}": {"lt": passing}}, f"{passing:.1%} of 1,000,000 rows pass"
        first, one = timed(partial(ask, X_test[:1], where))[0], singly(where)
        ours = f"{one * 1000:.2f} ms; a filter's first use {first * 1000:.0f} ms"
        against, ratio = f"unfiltered: {plain * 1000:.2f} ms", f"{one / plain:.1f} times as long"
        yield Figure(f"One query, {name}", ours, against, ratio)
        bits = np.packbits(share < passing, bitorder="little")
        selector = faiss.SearchParameters()
        selector.sel = _kept_alive = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        theirs, _ = timed(partial(index.search, batch.astype(np.float32), 10, params=selector))
        seconds, _ = timed(partial(ask, batch, where), 3)
        yield Figure.race(f"500 queries, {name}", seconds, "faiss with a selector", theirs)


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


MEASURES = learned, batch, wide, narrow, rules, filtered
