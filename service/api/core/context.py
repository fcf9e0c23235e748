"""The long-lived parts that routes use."""

import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from anyio import CapacityLimiter, Semaphore, sleep, to_thread

from engine import inference
from engine._compute.threads import CORES
from engine.inference import PredictOptions
from engine.model import Trained
from engine.tables import Rows
from service import metrics
from service.api.core.batching import Batcher
from service.artifacts import Artifacts
from service.cache import ModelCache, Served
from service.errors import Unavailable
from service.jobs import JobQueue
from service.keys import Keys
from service.live.processor import FeedbackProcessor
from service.live.versions import Versions
from service.registry import OUTAGES, Aliases, Registry, Workers, connect
from service.registry.feedback import Feedback
from service.registry.history import History
from service.registry.records import ID
from service.registry.scrubbing import Scrubber
from service.scratch import Scratch, check_writable
from service.settings import Settings
from service.storage import open_store

Result = TypeVar("Result")

_REFRESH_SECONDS = 0.5
_LIGHT_THREADS = 16

logger = logging.getLogger(__name__)


class _Lane(NamedTuple):
    """Where one model's small requests wait."""

    batcher: Batcher
    threads: Semaphore  # its first `sets` or `novelty` can be slow, and must not hold up others


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.keys = settings, Keys(settings.api_keys.get_secret_value())
        self.database = connect(settings.database, settings.patience_seconds)
        self.registry, self.aliases = Registry(self.database), Aliases(self.database)
        self.workers = Workers(self.database)
        self.store = open_store(settings, self.registry.deployment())
        self.scratch = Scratch(settings.scratch_dir, "api")
        self.queue = JobQueue(self.database, self.registry, settings.max_queued_jobs)
        self.artifacts = Artifacts(settings, self.registry, self.store, self.scratch)
        self.cache = ModelCache(
            settings.max_cache_bytes, self.registry, self.aliases, self.artifacts
        )
        self.scrubber = Scrubber(self.database)
        self.feedback, self.history = Feedback(self.database), History(self.database)
        self.versions = Versions(
            registry=self.registry,
            feedback=self.feedback,
            store=self.store,
            artifacts=self.artifacts,
            cache=self.cache,
            scratch=self.scratch,
        )
        self.feedback_processor = FeedbackProcessor(
            self.database, self.versions, self.queue, settings
        )
        self.warm, self.stopping = threading.Event(), threading.Event()
        self._lanes = WeakKeyDictionary[Trained, _Lane]()
        self._light, self._heavy = CapacityLimiter(_LIGHT_THREADS), CapacityLimiter(max(2, CORES))

    async def compute(
        self, function: Callable[..., Result], *args: Any, heavy: bool = False
    ) -> Result:
        """Run off the event loop. Light work, heavy work and waits each have threads of their own,
        so that neither a large request nor an outage holds up a small prediction."""
        limiter = self._heavy if heavy else self._light
        return await to_thread.run_sync(function, *args, limiter=limiter)

    async def run_io(self, function: Callable[..., Result], *args: Any) -> Result:
        """Run something that needs the database or the store."""
        return await to_thread.run_sync(function, *args)

    async def model(self, name: str) -> Served:
        return self.cache.peek(name) or await self.run_io(self.cache.get, name)

    async def predict(
        self,
        name: str,
        model: Trained,
        rows: Rows,
        options: PredictOptions,
        respond: Callable[[inference.Answer], Result],
        *,
        small: bool,
    ) -> Result:
        """A small request for labels alone joins a batch. Any other takes a thread."""

        def counted(answer: inference.Answer) -> Result:
            if not ID.fullmatch(name):
                _count(name, model, rows, answer)
            return respond(answer)

        def work() -> Result:
            return counted(inference.predict(model, rows, options, self.settings))

        if not small:
            return await self.compute(work, heavy=True)
        if (lane := self._lanes.get(model)) is None:
            batcher = Batcher(self.compute, self.settings)
            lane = self._lanes[model] = _Lane(batcher, Semaphore(_LIGHT_THREADS // 4))
        if len(rows.values) and not options.model_fields_set:
            bare = await lane.batcher.predict(model, rows.values)
            return counted(
                inference.Answer(
                    bare.predictions,
                    ids=rows.listed_ids,
                    lines=rows.listed_lines,
                    warnings=[*rows.warnings, *bare.warnings],
                )
            )
        async with lane.threads:
            return await self.compute(work)

    async def polls(self, seconds: float) -> AsyncIterator[None]:
        """Yield ever less often, until that long has passed or the server is stopping."""
        started = time.monotonic()
        while (waited := time.monotonic() - started) < seconds and not self.stopping.is_set():
            await sleep(min(0.01 + waited / 40, 0.25, seconds - waited))
            yield

    def check_ready(self) -> None:
        if not self.warm.is_set():
            raise Unavailable("The search kernels are still compiling. Try again shortly.")
        self.registry.check_writable()
        check_writable(self.scratch.path)
        self.store.ping()

    def keep_fresh(self) -> None:
        while not self.stopping.wait(_REFRESH_SECONDS):
            try:
                self.scratch.tidy()
                with suppress(*OUTAGES):
                    self.cache.refresh()
                    self.feedback_processor.poll()
                    self.scrubber.catch_up()
            except Exception:
                logger.exception("The cache could not be refreshed")

    def close(self) -> None:
        self.stopping.set()
        self.database.dispose()
        self.scratch.remove()


def _count(alias: str, model: Trained, rows: Rows, answer: inference.Answer) -> None:
    unread, filled = len(rows.errors), 0
    if names := [c for w in rows.warnings if w.code == "filled_missing" for c in w.columns]:
        blank = np.isnan(rows.values.dense[:, np.isin(model.schema.names, names)])
        filled = int(blank.any(axis=1).sum()) - unread
    declined = answer.predictions.count(None) - unread
    counts = len(rows.values) - unread, declined, answer.novel, filled
    for counter, count in zip(metrics.alias_rows, counts, strict=True):
        counter.labels(alias).inc(count)
