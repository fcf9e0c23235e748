"""Reading a large CSV into typed rows, beside `pyarrow.csv.read_csv`. It makes its own files."""

import multiprocessing
import resource
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.common import table, timed
from engine import tables
from engine.options import Limits


def write(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    columns = {f"f{at}": rng.random(rows).round(6) for at in range(50)}
    pyarrow.csv.write_csv(pa.table(columns | {"label": rng.integers(0, 10, rows)}), path)


def read(path: Path) -> int:
    options, limits = tables.TableOptions(), Limits()
    return len(tables.interpret(tables.read(path, options, limits)[0], options, limits))


def added_memory(path: Path) -> float:
    """How far reading raises a fresh process's resident memory, in MB (Linux only)."""
    before = psutil.Process().memory_info().rss
    read(path)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e6


def measure(path: Path, rows: int) -> list[object]:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        fresh.apply(write, (path, rows))
        memory = fresh.apply(added_memory, (path,))
        ours, theirs = fresh.apply(both_times, (path,))
    size = path.stat().st_size / 1e6
    return [f"{rows:,} × 50", size, ours, theirs, ours / theirs, memory, memory / size]


def both_times(path: Path) -> tuple[float, float]:
    return timed(lambda: read(path), 3)[0], timed(lambda: len(pyarrow.csv.read_csv(path)), 3)[0]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(Path(folder) / "rows.csv", count) for count in (50_000, 500_000)]
    header = ["table", "file, MB", "ours, s", "pyarrow, s", "ratio", "memory, MB", "times the file"]
    print(table(header, rows, 2))


if __name__ == "__main__":
    main()
