"""Small predictions that arrive together are made together.

Most of one row's cost is Python's, which a batch pays once, and no answer depends on its batch.
No request waits for company: a batch is whatever has arrived by its turn.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.model import Model
from engine.parallel import on_this_thread
from engine.tables import Label

_BRIEF_SECONDS = 0.002  # work that the event loop does itself, since a thread would cost as much


class Batcher:
    """For one model, which it does not keep alive."""

    def __init__(self, off_the_loop: Callable[..., Awaitable[Any]]) -> None:
        self._off_the_loop = off_the_loop
        self._waiting: list[tuple[Floats, asyncio.Future[list[Label] | None]]] = []
        self._task: asyncio.Task[None] | None = None
        self._row_seconds = math.inf

    async def predict(self, model: Model, values: Floats) -> list[Label]:
        future: asyncio.Future[list[Label] | None] = asyncio.Future()
        self._waiting.append((values, future))
        self._task = self._task or asyncio.create_task(self._drain(model))
        if (labels := await future) is None:  # alone, it fails only for faults of its own
            return await self._off_the_loop(self._classify, model, values)
        return labels

    async def _drain(self, model: Model) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            values = np.concatenate([rows for rows, _ in batch])
            try:
                if self._row_seconds * len(values) < _BRIEF_SECONDS:
                    labels = self._classify(model, values)
                else:
                    labels = await self._off_the_loop(self._classify, model, values)
            except Exception:
                labels = None
            ends = accumulate((len(rows) for rows, _ in batch), initial=0)
            for (_, future), (start, end) in zip(batch, pairwise(ends), strict=True):
                if not future.cancelled():
                    future.set_result(labels and labels[start:end])
        self._task = None

    def _classify(self, model: Model, values: Floats) -> list[Label]:
        started = time.thread_time()
        with on_this_thread():
            codes = model.classify(values).tolist()
        self._row_seconds = (time.thread_time() - started) / len(values)
        return [model.data.classes[code] for code in codes]
