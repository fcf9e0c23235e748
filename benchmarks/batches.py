"""What a batch costs: a worker's memory, its rate beside the engine's own, the gain from a second
worker, and the delay to single rows. The model is `auto` on telco, and each worker has one core."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.backends import production, sqlite_deployment
from benchmarks.common import arguments, table
from benchmarks.server import Server, Worker, until
from benchmarks.speed.bench import train

_TIMED_ROWS = 1_000_000
_IN_PROCESS = """
import sys, time, engine, pandas
model, rows = engine.load(sys.argv[1]), pandas.read_csv(sys.argv[2])
model.predict(rows[:1000])
started = time.perf_counter()
model.predict(rows)
print(time.perf_counter() - started)
"""


class Bench(ExitStack):
    def __init__(self, telco: pd.DataFrame, backend: str) -> None:
        super().__init__()
        self.folder, self.telco = Path(self.enter_context(TemporaryDirectory())), telco
        if backend == "sqlite":
            self.variables = sqlite_deployment(self.folder / "shared")
        else:
            self.variables = self.enter_context(production()).new_deployment()
        self.server = self.enter_context(Server(self.folder / "api", (), self.variables, workers=0))
        self.worker = self.enter_context(self.worker_on(0))
        _, self.model = train(self.server, telco[2000:].to_csv(index=False).encode())

    def worker_on(self, core: int) -> Worker:
        worker = Worker(self.folder / f"worker-{core}", self.variables)
        worker.command = [*_pinned(core), *worker.command]
        return worker

    def file(self, rows: int) -> Path:
        """The held-back customers over and over, each time with a new id."""
        header, *lines = self.telco[:2000].drop(columns="target").to_csv(index=False).splitlines()
        if not (path := self.folder / f"{rows}.csv").exists():
            with path.open("w") as file:
                file.write(f"id,{header}\n")
                file.writelines(
                    f"{n},{line}\n" for n, line in enumerate(islice(cycle(lines), rows))
                )
        return path

    def send(self, rows: int) -> str:
        with self.file(rows).open("rb") as file:
            response = self.server.http.post(f"{self.model}/batches", content=file)
        return response.raise_for_status().headers["location"]

    def run(self, rows: int) -> tuple[float, float, str]:
        """The seconds to accept it and to score it, and its path."""
        self.file(rows)
        started, path, accepted = time.perf_counter(), self.send(rows), time.perf_counter()
        until(lambda: self.view(path, wait=600)["status"] == "ready", 3600)
        return accepted - started, time.perf_counter() - accepted, path

    def view(self, path: str, **params: Any) -> dict[str, Any]:
        view = self.server.http.get(path, params=params).json()
        if view["error"]:
            raise RuntimeError(view["error"])
        return view

    def download(self, path: str, rows: int) -> float:
        started, lines = time.perf_counter(), 0
        with self.server.http.stream("GET", f"{path}/result") as response:
            lines = sum(chunk.count(b"\n") for chunk in response.iter_bytes())
        assert lines == rows + 1
        return time.perf_counter() - started

    def engine_seconds(self) -> float:
        artifact = self.folder / "model.joblib"
        artifact.write_bytes(self.server.http.get(f"{self.model}/artifact").content)
        files = map(str, (artifact, self.file(_TIMED_ROWS)))
        command = [*_pinned(0), sys.executable, "-c", _IN_PROCESS, *files]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)

    def p99(self) -> float:
        records = json.loads(self.telco[:2000].drop(columns="target").to_json(orient="records"))
        bodies = [json.dumps({"records": [record]}).encode() for record in records * 2]
        return float(np.quantile(self.server.latencies(f"{self.model}/predict", bodies), 0.99))


def figures(bench: Bench, most_rows: int) -> Iterator[tuple[str, str]]:
    bench.worker.stop()  # so that its peak is not that of training
    bench.worker.start()
    small, _ = bench.worker.peak_memory(lambda: bench.run(100_000))
    yield "A worker's peak memory on 100,000 rows", f"{small:,.0f} MB"
    reading, scoring, _ = bench.run(_TIMED_ROWS)
    own = bench.engine_seconds()
    yield "Rows a second on one core, in process", f"{_TIMED_ROWS / own:,.0f}"
    yield "One worker's, over that", f"{own / scoring:.2f}"
    yield "With the upload and its reading", f"{own / (reading + scoring):.2f}"

    with bench.worker_on(1):
        reading_by_two, scoring_by_two, _ = bench.run(_TIMED_ROWS)
        yield "Two workers, over one", f"{scoring / scoring_by_two:.2f}"
        ratio = (reading + scoring) / (reading_by_two + scoring_by_two)
        yield "With the upload and its reading", f"{ratio:.2f}"

        alone, path = min(bench.p99(), bench.p99()), bench.send(2 * _TIMED_ROWS)
        until(lambda: bench.view(path)["status"] == "running")
        beside = bench.p99()
        assert bench.view(path)["status"] == "running"
        yield "A single row's p99 beside both, over its p99 alone", f"{beside / alone:.1f}"
        bench.server.http.delete(path)

        with ThreadPoolExecutor(1) as pool:
            api = pool.submit(bench.server.peak_memory, lambda: bench.run(most_rows))
            large, (api_peak, (reading, scoring, path)) = bench.worker.peak_memory(api.result)
    yield f"{most_rows:,} rows are accepted, and scored by two", f"{reading:.0f} s, {scoring:.0f} s"
    yield "A worker's peak memory, over that on 100,000", f"{large / small:.2f}"
    yield "The peak of any process of the API", f"{api_peak:,.0f} MB"
    yield "Their result is downloaded as CSV", f"{bench.download(path, most_rows):.0f} s"


def _pinned(core: int) -> list[str]:
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[core])]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--backend", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--rows", type=int, default=10_000_000)
    asked = parser.parse_args()
    telco = pd.read_csv(asked.data / "tables/classes/telco.csv.gz").sample(frac=1, random_state=0)
    with Bench(telco, asked.backend) as bench:
        print(table([asked.backend, ""], []))
        for figure in figures(bench, asked.rows):
            print(f"| {' | '.join(figure)} |", flush=True)


if __name__ == "__main__":
    main()
