"""Arguments, timing and tables for every benchmark."""

import argparse
import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import matplotlib
import orjson
from matplotlib.figure import Figure

from service.web import plots

Result = TypeVar("Result")


def arguments(description: str | None, results: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets (see docs/benchmarks.md)")
    if results is not None:
        about = "where results are kept and resumed from; empty it after changing the engine"
        default = Path(__file__).parent / "results" / results
        parser.add_argument("--results", type=Path, default=default, help=about)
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


def remembered(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A result kept on disk, so that an interrupted benchmark resumes where it stopped."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        draft.write_bytes(orjson.dumps(compute(), option=orjson.OPT_SERIALIZE_NUMPY))
        draft.replace(path)
    return orjson.loads(path.read_bytes())


def fingerprint(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:8]


@contextmanager
def picture(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure in the service's own style, saved as `path`."""
    with matplotlib.rc_context(plots.STYLE):
        yield (figure := Figure((width, height), layout="constrained"))
        figure.savefig(path, dpi=90, metadata={"Software": None})
