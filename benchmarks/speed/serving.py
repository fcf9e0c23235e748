"""One row a request, from wrk; and how soon a server or a small job is ready."""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier

from benchmarks.load import load
from benchmarks.server import Server, until
from benchmarks.speed.bench import Bench, Figure, npz, train


def single(bench: Bench) -> Iterator[Figure]:
    X, y, X_test, _ = bench.split("mnist")
    rows, server = npz(X=X, y=y), bench.server
    queries = [{"X": [row]} for row in np.round(X_test[:2000], 6).tolist()]
    (bench.folder / "rows.npz").write_bytes(rows)
    with _plain(bench, "around_scikit_learn") as peer:
        theirs, empty = (
            load(bench.folder, f"{peer.url}/{to}", queries) for to in ("predict", "readyz")
        )
    for algorithm in ("simba", "auto"):
        url = f"{server.url}{train(server, rows, algorithm=algorithm, holdout=0)[1]}/predict"
        ours, measure = (
            load(bench.folder, url, queries),
            f"One row a request, mnist under `{algorithm}`",
        )
        ratio = f"{ours.rate / theirs.rate:.1f} times as many"
        yield Figure(measure, str(ours), f"FastAPI and scikit-learn: {theirs}", ratio)
    ratio = f"{ours.rate / empty.rate:.2f} times as many"
    yield Figure(measure, str(ours), f"an empty FastAPI route: {empty}", ratio)

    idle = {16: ours, 1: load(bench.folder, url, queries, 1)}
    job = server.http.post("/models?cv=10", content=rows).headers["location"]
    until(lambda: server.http.get(job).json()["progress"]["stage"] == "scoring")
    for connections, calm in idle.items():
        busy = load(bench.folder, url, queries, connections)
        measure = f"The same beside a job, {connections} at once"
        ratio = f"{busy.p99 / calm.p99:.1f} times the p99"
        yield Figure(measure, str(busy), f"idle: {calm}", ratio)
    if server.http.get(job).json()["status"] != "running":
        raise RuntimeError("The job ended before the load did.")


def records(bench: Bench) -> Iterator[Figure]:
    table = pd.read_csv(bench.data / "tables" / "classes" / "telco.csv.gz").sample(
        frac=1, random_state=0
    )
    known, new = table[2000:], table[:2000].drop(columns="target")
    queries = [{"records": [record]} for record in json.loads(new.to_json(orient="records"))]
    words = [*new.select_dtypes(exclude="number")]
    model = CatBoostClassifier(cat_features=words, verbose=0, allow_writing_files=False)
    model.fit(known[new.columns], known["target"]).save_model(bench.folder / "model.cbm")
    with _plain(bench, "around_catboost") as peer:
        theirs = load(bench.folder, f"{peer.url}/predict", queries)
    _, path = train(bench.server, known.to_csv(index=False).encode())
    ours = load(bench.folder, f"{bench.server.url}{path}/predict", queries)
    measure, ratio = "One record a request, telco", f"{ours.rate / theirs.rate:.1f} times as many"
    yield Figure(measure, str(ours), f"FastAPI and CatBoost: {theirs}", ratio)


def readiness(bench: Bench) -> Iterator[Figure]:
    X, y, _, _ = bench.split("segmentation")
    rows, server = npz(X=X[:200], y=y[:200]), bench.server
    seconds = statistics.median(train(server, rows, algorithm="simba")[0] for _ in range(9))
    yield Figure("POST to ready, 200 rows under `simba`", f"{seconds:.2f} s", "", "")
    server.stop()
    started = time.perf_counter()
    server.start()
    yield Figure("From start to `/readyz`", f"{time.perf_counter() - started:.1f} s", "", "")


def _plain(bench: Bench, app: str) -> Server:
    peer = Server(bench.folder, variables={"PYTHONPATH": str(Path(__file__).parents[2])})
    peer.command = [
        *(sys.executable, "-m", "uvicorn", f"benchmarks.speed.plain:{app}", "--factory"),
        *("--port", str(peer.port), "--no-access-log"),
    ]
    return peer


MEASURES = single, records, readiness
