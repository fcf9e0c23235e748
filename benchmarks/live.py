"""Feedback to an alias: its delay, its cost in bytes, its safety under kills, and false alarms."""

import signal
import statistics
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import httpx
import numpy as np
import pandas as pd

import engine
from benchmarks.backends import production
from benchmarks.common import arguments, table, timed
from benchmarks.inspection import stored_files
from benchmarks.server import Server, Worker, until
from benchmarks.speed.bench import Bench, npz, train
from engine._compute.arrays import Floats, Ints
from engine.options import Limits
from engine.reports.drift import Drift
from engine.tables import Rows, from_python
from engine.updates import ChangedRows, Examples, RevisionOptions, rebuilt, revised
from engine.updates.deltas import largest_delta
from engine.warmup import warm_up

Line = tuple[str, str]
_QUICK: dict[str, Any] = {
    "algorithm": "euclidean",
    "classifier": "local_ridge",
    "scaling": "uniform",
}
_QUICK["time_budget"] = 20


def digits(bench: Bench, rows: int) -> tuple[Floats, Ints]:
    """mnist, and past its end copies with 2% of noise."""
    X, y, _, _ = bench.split("mnist")
    source, noise = (
        np.arange(rows) % len(X),
        np.random.default_rng(0).normal(size=(rows, X.shape[1])),
    )
    return X[source] + noise * 0.02 * X.std(axis=0), y[source]


def correction(bench: Bench) -> Iterator[Line]:
    """From the POST until a prediction gives the new label: the median of five."""
    for rows in (10_000, 1_000_000):
        X, y = digits(bench, rows)
        with Server(bench.folder / str(rows)) as server:
            _, path = train(server, npz(X=X, y=y, ids=np.arange(rows)), **_QUICK)
            server.http.put("/aliases/live", json={"model_id": path.rpartition("/")[2]})
            server.http.post("/models/live/predict", json={"X": X[:1].tolist()})
            (whole,) = (f.stat().st_size for f in server.data_dir.rglob("m_*.joblib"))
            correct = partial(_correct, server, X)
            seconds = statistics.median(timed(partial(correct, row))[0] for row in range(5))
            newest = max(server.data_dir.rglob("m_*.joblib")).stat().st_size
        name = f"One correction on {rows:,} rows"
        yield name, f"{seconds:.2f} s; {newest:,} bytes, {newest / whole:.3%} of the model"


def _correct(server: Server, X: Floats, row: int) -> None:
    change = {"X": [X[row].tolist()], "y": [99], "ids": [row]}
    server.http.post("/aliases/live/examples?wait=600", json=change)
    said = server.http.post("/models/live/predict", json={"X": change["X"]}).json()
    if said["predictions"] != [99]:
        raise RuntimeError(said)


def crowd(bench: Bench) -> Iterator[Line]:
    """On PostgreSQL and S3. A correction takes a new row number, so a doubled one would show."""
    (X, y), counts, done = digits(bench, 10_000), Counter[str](), threading.Event()
    shared = bench.enter_context(production()).new_deployment()
    replicas = [
        bench.enter_context(Server(bench.folder / f"api-{n}", (), shared, workers=0))
        for n in (0, 1)
    ]
    bench.enter_context(Worker(bench.folder / "worker", shared, sweep_seconds=10))
    http, urls = (
        bench.enter_context(httpx.Client(timeout=120, trust_env=False)),
        [r.url for r in replicas],
    )
    _, path = train(replicas[0], npz(X=X, y=y, ids=np.arange(len(X))), **_QUICK)
    http.put(f"{urls[0]}/aliases/live", json={"model_id": path.rpartition("/")[2]})

    def stored() -> int:
        return sum(len(file.read_bytes()) for file in stored_files(shared))

    def correct(row: int) -> None:
        change, key = (
            {"X": [X[row].tolist()], "y": [99], "ids": [row]},
            {"Idempotency-Key": str(row)},
        )
        for url in (urls[turn % 2] for turn in range(row, row + 10_000)):
            with suppress(httpx.TransportError):  # that replica is dead
                sent = http.post(f"{url}/aliases/live/examples?wait=60", json=change, headers=key)
                said = http.post(f"{url}/models/live/predict", json={"X": change["X"]})
                counts["failed"] += said.status_code != 200
                if sent.raise_for_status().status_code == 200:
                    return

    def kill() -> None:
        while not done.wait(5):
            victim = replicas[counts["kills"] % 2]
            victim.stop(signal.SIGKILL, whole_group=True)
            victim.start()
            counts["kills"] += 1

    one, started = stored(), time.perf_counter()
    with ThreadPoolExecutor(9) as pool:
        killing = pool.submit(kill)
        try:
            list(pool.map(correct, range(1000)))
        finally:
            done.set()
        seconds, _ = time.perf_counter() - started, killing.result()
    until(lambda: not http.get(f"{urls[0]}/models?status=running").json()["models"])
    time.sleep(25)  # for the sweep of what the kills left
    rows = http.get(f"{urls[0]}/models/live/rows?label=99&limit=5000").json()["rows"]
    lost, doubled = (
        1000 - len({row["id"] for row in rows}),
        rows[-1]["row"] + 1 - len(X) - len(rows),
    )
    yield (
        "1,000 corrections from eight clients through two replicas",
        f"{seconds:.0f} s and {counts['kills']} kills: {lost} lost, {doubled} doubled, "
        f"{counts['failed']} predictions failed; the store is {stored() / one:.2f} models",
    )


def speed(bench: Bench) -> Iterator[Line]:
    queries = bench.split("mnist").X_test[:3000]
    for rows in (10_000, 1_000_000):
        X, y = digits(bench, rows + 4000)
        base = engine.train(X[:rows], y[:rows], holdout=0, **_QUICK)
        asked = RevisionOptions(remove_rows=list(range(count := largest_delta(base))))
        new = from_python(X[-count:], y[-count:])
        added = Examples.read(new, asked, Limits(), base.schema, base.classes)
        version = revised(base, *ChangedRows.of(base, added, asked, Limits()))
        (ours, said), (fresh, right) = (
            timed(partial(model.predict, queries), 5) for model in (version, rebuilt(version))
        )
        same = f"{np.sum(said != right)} answers differ"
        yield (
            f"Speed with a delta of {count:,} on {rows:,} rows",
            f"{fresh / ours:.2f} of a fresh model's; {same}",
        )


def alarms(bench: Bench) -> Iterator[Line]:
    """Real tables are the populations, from which training rows and fresh ones are drawn."""
    paths, rng = sorted((bench.data / "tables/classes").glob("*.csv.gz")), np.random.default_rng(0)
    raised: dict[int, list[bool]] = {100: [], 100_000: []}
    for frame in map(pd.read_csv, paths):
        for _ in range(25):
            drawn = frame.iloc[rng.choice(len(frame), 600, replace=False)]
            model = engine.train(drawn, algorithm="euclidean")
            everyone = model.schema.read(from_python(frame)).values
            unseen = everyone[np.delete(np.arange(len(everyone)), drawn.index)]
            raised[100].append(
                Drift.of(model, Rows(unseen[rng.permutation(len(unseen))[:100]], None, [])).drifted
            )
            if len(frame) > 5000:  # or the table is too small to be a population
                many = Rows(unseen[rng.integers(len(unseen), size=100_000)], None, [])
                raised[100_000].append(Drift.of(model, many).drifted)
    for rows, found in raised.items():
        yield f"False alarms on {rows:,} fresh rows", f"{sum(found)} of {len(found)} reports"


MEASURES = {measure.__name__: measure for measure in (correction, crowd, speed, alarms)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    options = parser.parse_args()
    warm_up()
    print(table(["measure", "result"], []))
    for name in options.only:
        with Bench(options.data, 0) as bench:
            for line in MEASURES[name](bench):
                print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
