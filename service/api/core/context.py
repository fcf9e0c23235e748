"""The long-lived parts that routes use."""

import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from anyio import CapacityLimiter, sleep, to_thread

from engine import inference
from engine.inference import PredictOptions
from engine.model import Trained
from engine.tables import Rows
from service import callers, metrics
from service.api.core.admission import Admission, Demand
from service.api.core.batching import Batcher
from service.artifacts import Artifacts
from service.cache import ModelCache, Served
from service.errors import Unavailable
from service.jobs import JobQueue
from service.keys import Keys
from service.live.logging import WRITE_SECONDS, LogKeeper
from service.live.processor import FeedbackProcessor
from service.live.versions import Versions
from service.processes import ForkServer
from service.registry import OUTAGES, Alias, Aliases, Batches, Log, Registry, Workers, connect
from service.registry.feedback import Feedback
from service.registry.history import History
from service.registry.records import ID
from service.registry.scrubbing import Scrubber, scrub
from service.scratch import Scratch, check_writable
from service.settings import Settings
from service.storage import open_store

Result = TypeVar("Result")
Written = TypeVar("Written", covariant=True)

_REFRESH_SECONDS = 0.5
_BATCH_THREADS = 16

logger = logging.getLogger(__name__)


class Writer(Protocol[Written]):
    """Makes a response of what `predict_in_parts` gives."""

    def take(self, part: inference.Answer) -> None: ...

    def respond(self, whole: inference.Answer) -> Written: ...


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.keys = settings, Keys(settings.api_keys.get_secret_value())
        self.database = connect(settings.database, settings.patience_seconds)
        self.registry, self.aliases = Registry(self.database), Aliases(self.database)
        self.workers, self.batches = Workers(self.database), Batches(self.database)
        self.store = open_store(settings, self.registry.deployment())
        self.scratch = Scratch(settings.scratch_dir, "api")
        self.queue = JobQueue(self.database, self.registry, settings.max_queued_jobs)
        self.artifacts = Artifacts(settings, self.registry, self.store, self.scratch)
        self.cache = ModelCache(
            settings.max_cache_bytes, self.registry, self.aliases, self.artifacts
        )
        self.scrubber = Scrubber(partial(scrub, self.database))
        self.scrubber.schedule()  # an earlier process may have died with one due
        self.log = Log(self.database)
        self.log_keeper = LogKeeper(self.database, self.log, settings.max_log_bytes)
        self.feedback, self.history = Feedback(self.database), History(self.database)
        self.versions = Versions(
            registry=self.registry,
            feedback=self.feedback,
            history=self.history,
            log=self.log,
            store=self.store,
            artifacts=self.artifacts,
            cache=self.cache,
            scratch=self.scratch,
        )
        self.feedback_processor = FeedbackProcessor(
            self.database, self.versions, self.queue, settings
        )
        self.warm, self.stopping = threading.Event(), threading.Event()
        self.fork_server = ForkServer()
        self._admission = Admission(settings.max_wait_seconds, settings.max_request_bytes)
        self._batchers = WeakKeyDictionary[Trained, Batcher]()
        self._in_batch_thread = partial(to_thread.run_sync, limiter=CapacityLimiter(_BATCH_THREADS))

    async def compute(self, work: Callable[[], Result], demand: Demand) -> Result:
        """Run off the event loop. Batches, brief work, costly work and waits each have threads of
        their own, so that neither a costly request nor an outage holds up a small prediction."""
        return await self._admission.run(work, demand)

    async def run_io(self, function: Callable[..., Result], *args: Any) -> Result:
        """Run something that needs the database or the store."""
        return await to_thread.run_sync(function, *args)

    async def model(self, name: str) -> Served:
        return self.cache.peek(name) or await self.run_io(self.cache.get, name)

    async def predict(
        self,
        name: str,
        served: Served,
        rows: Rows,
        options: PredictOptions,
        writer: Writer[Result],
    ) -> Result:
        """A few rows that ask for labels alone join a batch. Any others take a thread."""
        model = served.model

        def counted(answer: inference.Answer) -> Result:
            if not ID.fullmatch(name):
                _count(name, model, rows, answer)
                if rows.ids is not None and "predictions" in model.task.offers:
                    self.log_keeper.offer(name, served.id, model.schema, rows, answer.predictions)
            return writer.respond(answer)

        def work() -> Result:
            return counted(
                inference.predict_in_parts(model, rows, options, self.settings, writer.take)
            )

        if (batcher := self._batchers.get(model)) is None:
            batcher = self._batchers[model] = Batcher(self._in_batch_thread, self.settings)
        count = len(rows.values)
        if not count or options.model_fields_set or not batcher.takes(count):
            return await self.compute(work, demand_of(model, "predict", rows, options))
        bare = await batcher.predict(model, rows.values)
        answer = inference.Answer(
            bare.predictions,
            ids=rows.listed_ids,
            lines=rows.listed_lines,
            warnings=[*rows.warnings, *bare.warnings],
        )
        writer.take(answer)
        return counted(answer)

    async def catch_up_with_log(self, alias: Alias) -> None:
        """Wait for the answers that were given before now: for this process's, and for as long as
        another takes to write its own."""
        if alias.log_days:
            await sleep(2 * WRITE_SECONDS)
            await self.run_io(self.log_keeper.write)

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

    def start_chores(self) -> None:
        threading.Thread(target=self._keep_fresh, daemon=True).start()
        for chore in (self.log_keeper.keep_writing, self.log_keeper.keep_tidy):
            threading.Thread(target=chore, args=[self.stopping], daemon=True).start()

    def _keep_fresh(self) -> None:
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
        with suppress(*OUTAGES):
            self.log_keeper.write()
        self.database.dispose()
        self.scratch.remove()


def demand_of(model: Trained, operation: str, rows: Rows, options: object = None) -> Demand:
    """Of an operation on new rows."""
    return Demand(model, (operation, repr(options)), len(rows.values), rows.values.nbytes)


def _count(alias: str, model: Trained, rows: Rows, answer: inference.Answer) -> None:
    unread, filled = len(rows.errors), 0
    if names := [c for w in rows.warnings if w.code == "filled_missing" for c in w.columns]:
        blank = np.isnan(rows.values.dense[:, np.isin(model.schema.names, names)])
        filled = int(blank.any(axis=1).sum()) - unread
    declined = answer.predictions.count(None) - unread
    counts = len(rows.values) - unread, declined, answer.novel, filled
    for counter, count in zip(metrics.alias_rows, counts, strict=True):
        counter.labels(callers.project(), alias).inc(count)
