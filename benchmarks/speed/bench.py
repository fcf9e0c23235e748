"""What the measures share: data, a real server, and the form of a result."""

import io
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from benchmarks.datasets import Split, scaled_splits
from benchmarks.server import Server


class Figure(NamedTuple):
    measure: str
    ours: str
    against: str
    result: str

    @classmethod
    def race(cls, measure: str, ours: float, peer: str, theirs: float) -> "Figure":
        ratio = f"{theirs / ours:.1f} times as fast"
        return cls(measure, f"{ours:.3g} s", f"{peer}: {theirs:.3g} s", ratio)


class Bench(ExitStack):
    def __init__(self, data: Path, patience: float) -> None:
        super().__init__()
        self.data, self.patience = data, patience

    def __enter__(self) -> Self:
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        return self

    def split(self, name: str) -> Split:
        return next(scaled_splits(self.data, name))

    @cached_property
    def server(self) -> Server:
        """With the defaults, and a worker that has started."""
        server = self.enter_context(Server(self.folder / "server"))
        train(server, npz(X=[[0], [1]], y=[0, 1]), algorithm="euclidean")
        return server

    def rival(self, work: Callable[..., Any], *args: Any) -> tuple[float, Any]:
        """A slow peer's time and result, or `patience` and None."""
        process = ProcessPoolExecutor(1)
        try:
            process.submit(_prepare, work).result()
            return process.submit(_clocked, work, *args).result(self.patience)
        except TimeoutError:
            return self.patience, None
        finally:
            process.shutdown(kill_workers=True)


def npz(**arrays: Any) -> bytes:
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def train(server: Server, rows: bytes, **options: Any) -> tuple[float, str]:
    """The seconds from POST to ready, and the model's path."""
    started = time.perf_counter()
    # As a file, since httpx would copy the rest of one long `bytes` after each part that it sends.
    response = server.http.post("/models", content=io.BytesIO(rows), params=options | {"wait": 600})
    while response.is_success and response.json()["status"] in ("queued", "running"):
        response = server.http.get(f"/models/{response.json()['id']}", params={"wait": 600})
    if response.json()["status"] != "ready":
        raise RuntimeError(response.text)
    return time.perf_counter() - started, f"/models/{response.json()['id']}"


def predict(server: Server, path: str, rows: bytes, **options: Any) -> list[Any]:
    response = server.http.post(f"{path}/predict", content=rows, params=options)
    return response.raise_for_status().json()["predictions"]


def _prepare(work: Callable[..., Any]) -> None:
    """Receiving it has imported its module, which is then no part of its time."""


def _clocked(work: Callable[..., Any], *args: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*args)
    return time.perf_counter() - started, result
