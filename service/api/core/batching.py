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

from engine import inference
from engine._compute.threads import without_queueing
from engine.inference import Answer
from engine.model import Trained
from engine.options import Limits
from engine.tables import Rows, Values

_BRIEF_SECONDS = 0.005  # work that the event loop does itself, since a thread would slow it down
_NO_OPTIONS = inference.PredictOptions()


class Batcher:
    """For one model, which it does not keep alive."""

    def __init__(self, off_the_loop: Callable[..., Awaitable[Any]], limits: Limits) -> None:
        self._off_the_loop, self._limits = off_the_loop, limits
        self._waiting: list[tuple[Values, asyncio.Future[Answer | None]]] = []
        self._task: asyncio.Task[None] | None = None
        self._row_seconds = math.inf

    def takes(self, rows: int) -> bool:
        """Whether so many would not hold up the single rows of their batch."""
        return rows == 1 or self._row_seconds * rows < _BRIEF_SECONDS

    async def predict(self, model: Trained, values: Values) -> Answer:
        future: asyncio.Future[Answer | None] = asyncio.Future()
        self._waiting.append((values, future))
        self._task = self._task or asyncio.create_task(self._drain(model))
        if (answer := await future) is None:  # alone, it fails only for faults of its own
            return await self._off_the_loop(self._predict, model, values)
        return answer

    async def _drain(self, model: Trained) -> None:
        while self._waiting:
            await self._let_the_rest_join()
            batch, self._waiting = self._waiting, []
            try:
                values = Values.concatenate([rows for rows, _ in batch])
                if self._row_seconds * len(values) < _BRIEF_SECONDS:
                    answer = self._predict(model, values)
                else:
                    answer = await self._off_the_loop(self._predict, model, values)
            except Exception:
                answer = None
            ends = accumulate((len(rows) for rows, _ in batch), initial=0)
            for (_, future), (start, end) in zip(batch, pairwise(ends), strict=True):
                if not future.cancelled():
                    future.set_result(answer and answer.part(start, end))
        self._task = None

    async def _let_the_rest_join(self) -> None:
        """A request takes two turns of the loop from its socket to here. Without these, those that
        are on their way would split off into small batches, and stay out of step for good."""
        for _ in range(2):
            await asyncio.sleep(0)

    def _predict(self, model: Trained, values: Values) -> Answer:
        started = time.thread_time()
        with without_queueing():
            answer = inference.predict(model, Rows(values, None, []), _NO_OPTIONS, self._limits)
        self._row_seconds = (time.thread_time() - started) / len(values)
        return answer
