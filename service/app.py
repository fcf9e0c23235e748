"""The FastAPI application."""

import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from engine.warmup import warm_up
from service import logs
from service.api.core.context import Context
from service.api.middleware.connections import BodyTimeout
from service.api.middleware.fast_predict import FastPredict
from service.api.middleware.observer import Observer
from service.api.middleware.origins import LocalOnly
from service.api.openapi import routes as openapi
from service.api.openapi.document import finished
from service.api.requests.access import require_scope
from service.api.responses.problems import handle_errors
from service.api.routes import (
    aliases,
    analysis,
    batches,
    cards,
    comparisons,
    curves,
    dashboard,
    entities,
    examples,
    feedback,
    health,
    models,
    performance,
    predictions,
    previews,
    projections,
    questions,
    similarity,
)
from service.api.v2 import routes as v2
from service.processes import preload, start_collecting, when_orphaned
from service.settings import Settings

_SWITCH_SECONDS = 0.0001  # a prediction gives up the GIL dozens of times, and waits this for each
_SETTLING_SECONDS = 10  # in which the first requests and the workers' imports have the cores
_ROUTES = (  # tried in this order, so the busiest come first
    v2, predictions, similarity, models, analysis, curves, projections, examples, entities,
    questions, aliases, feedback, performance, batches, cards, comparisons, previews, health,
    dashboard, openapi,
)  # fmt: skip


def for_uvicorn() -> ASGIApp:
    """What each HTTP process runs."""
    logs.configure()
    when_orphaned(lambda: os.kill(os.getpid(), signal.SIGTERM))
    settings = Settings()
    app = BodyTimeout(create_app(), settings.stall_seconds)
    return Observer(LocalOnly(app) if settings.is_local_only else app)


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
    for routes in _ROUTES:
        for route in routes.router.routes:
            require_scope(route)
        app.include_router(routes.router)
    app.add_middleware(FastPredict)
    handle_errors(app)
    generate = app.openapi
    app.openapi = cache(lambda: finished(generate()))  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    preload(v2.__name__)  # which imports every reader of bodies
    threadpool_limits(1, "blas")  # requests run side by side, and kernels have their own pool
    sys.setswitchinterval(_SWITCH_SECONDS)
    context = app.state.context = Context(Settings())

    def warm() -> None:
        warm_up(learners=False)
        start_collecting()
        context.warm.set()
        if not context.stopping.wait(_SETTLING_SECONDS):
            context.fork_server.start()

    threading.Thread(target=warm, daemon=True).start()
    context.start_chores()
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
