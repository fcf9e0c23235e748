"""The FastAPI application."""

import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from engine import artifact
from engine.model import Model
from engine.tables import Dataset
from engine.warmup import warm_up
from service import logs
from service.api import (
    aliases,
    analysis,
    comparisons,
    examples,
    health,
    intake,
    models,
    predictions,
)
from service.api.context import Context
from service.api.observer import Observer
from service.api.problems import MEDIA_TYPE, handle_errors
from service.processes import preload, start_collecting, when_orphaned
from service.settings import Settings


def for_uvicorn() -> ASGIApp:
    """What each HTTP process runs."""
    logs.configure()
    when_orphaned(lambda: os.kill(os.getpid(), signal.SIGTERM))
    return Observer(create_app())


def create_app() -> FastAPI:
    app = FastAPIOffline(
        title="nearmargin",
        version=version("nearmargin"),
        description="Learn a distance metric from a labelled table, and classify by neighbours.",
        lifespan=_lifespan,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # `Observer` does these
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},  # the badge would come from another host
    )
    for routes in (predictions, models, analysis, examples, aliases, comparisons, health):
        app.router.routes += routes.router.routes  # `include_router` would match each path twice
    handle_errors(app)
    generate = app.openapi
    app.openapi = lambda: _finished(generate())  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    preload(intake.__name__)
    threadpool_limits(1, "blas")  # requests run side by side, and kernels have their own pool
    context = app.state.context = Context(Settings())

    def warm() -> None:
        warm_up(learners=False)
        artifact.prepare(Dataset, Model)
        start_collecting()
        context.warm.set()

    for chore in (warm, context.keep_fresh):
        threading.Thread(target=chore, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        _set_on_signal(number, context.stopping)
    yield
    context.close()


def _set_on_signal(number: signal.Signals, event: threading.Event) -> None:
    """uvicorn drains requests before it tells the app, but one that waits on a job must know."""
    drain: Any = signal.getsignal(number)

    def handle(*args: Any) -> None:
        event.set()
        drain(*args)

    signal.signal(number, handle)


def _finished(schema: dict[str, Any]) -> dict[str, Any]:
    """With the keys, and without FastAPI's own validation error, which no route here gives."""
    for path in schema["paths"].values():
        for responses in (operation["responses"] for operation in path.values()):
            if "422" in responses and MEDIA_TYPE not in responses["422"]["content"]:
                del responses["422"]
    for name in ("HTTPValidationError", "ValidationError"):
        schema["components"]["schemas"].pop(name, None)
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return schema
