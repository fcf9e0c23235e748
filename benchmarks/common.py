"""Arguments, timing and tables for every benchmark."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets (see docs/benchmarks.md)")
    return parser


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The shortest of several runs, in seconds, and what the last one returned."""
    seconds = []
    for _ in range(repeats):
        time.sleep(0.2)  # lets the other side's spinning threads go to sleep
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> str:
    """A Markdown table."""

    def line(cells: Iterable[object]) -> str:
        shown = (f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"| {' | '.join(shown)} |"

    return "\n".join([line(header), line("---" for _ in header), *map(line, rows)])
