"""The long-lived parts that routes use."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request

from engine.model import Model
from engine.parallel import CORES
from service.cache import ModelCache
from service.jobs import JobQueue
from service.registry import Registry, connect
from service.settings import Settings
from service.storage import Storage

Result = TypeVar("Result")


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = connect(settings.database)
        self.registry = Registry(self.database)
        self.storage = Storage(settings.artifact_dir)
        self.queue = JobQueue(self.database, self.registry, settings.max_queued_jobs)
        self.cache = ModelCache(self.registry, self.storage, settings.max_cache_bytes)
        self.warm = threading.Event()
        self._heavy = CapacityLimiter(max(2, CORES))

    async def compute(
        self, function: Callable[..., Result], *args: Any, heavy: bool = False
    ) -> Result:
        """Run off the event loop. Heavy work takes turns on threads of its own, so that it never
        holds up light work."""
        return await to_thread.run_sync(function, *args, limiter=self._heavy if heavy else None)

    async def model(self, model_id: str) -> Model:
        return self.cache.peek(model_id) or await self.compute(self.cache.get, model_id)


def context_of(request: Request) -> Context:
    return request.app.state.context
