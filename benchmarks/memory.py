"""The peak memory of a training job's process, through a real server."""

import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import arguments, table
from benchmarks.datasets import read
from benchmarks.server import Server
from engine.learners import LEARNERS


def enlarged_mnist(folder: Path, rows: int) -> bytes:
    """mnist's 60,000 × 50 as CSV. Any further rows are copies with 2% of noise."""
    X, y = read(folder, "mnist-train")
    source = np.arange(rows) % len(X)
    noise = np.random.default_rng(0).normal(size=(rows, X.shape[1])) * 0.02 * X.std(axis=0)
    noise[: len(X)] = 0
    frame = pd.DataFrame(X[source] + noise).add_prefix("pc").assign(label=y[source])
    return frame.to_csv(index=False, float_format="%.6g").encode()


def measure(server: Server, rows: bytes, **options: Any) -> tuple[dict[str, Any], float]:
    """The ready model, and the high-water mark of its job's resident memory in MB (Linux only)."""
    response = server.http.post("/models", content=rows, params=options).raise_for_status()
    path, peak = response.headers["location"], 0.0
    while (model := server.http.get(path).json())["status"] in ("queued", "running"):
        for process in server.fits():
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(
                    [peak, *(int(kb) / 1000 for kb in re.findall(r"VmHWM:\s*(\d+)", status))]
                )
        time.sleep(0.05)
    if model["status"] != "ready":
        raise RuntimeError(model["error"])
    return model, peak


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    results = []
    with tempfile.TemporaryDirectory() as scratch, Server(scratch) as server:
        for algorithm, rows in [("simba", 100_000), *((name, 60_000) for name in [*LEARNERS][2:])]:
            _, peak = measure(
                server,
                enlarged_mnist(folder, rows),
                algorithm=algorithm,
                holdout=0.2 if rows > 60_000 else 0,
            )
            results.append([algorithm, f"{rows:,} × 50", round(peak)])
    print(table(["algorithm", "table", "peak, MB"], results, 1))


if __name__ == "__main__":
    main()
