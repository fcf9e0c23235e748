"""The FastAPI application."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from threadpoolctl import threadpool_limits

from engine.warmup import warm_up
from service.api import analysis, comparisons, health, intake, models, predictions
from service.api.context import Context
from service.api.problems import MEDIA_TYPE, handle_errors
from service.processes import preload
from service.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        preload(intake.__name__)
        threadpool_limits(1, "blas")  # requests run side by side, and kernels have their own pool
        context = app.state.context = Context(settings)

        def warm() -> None:
            warm_up(learners=False)
            context.warm.set()

        threading.Thread(target=warm, daemon=True).start()
        yield
        context.database.dispose()

    app = FastAPIOffline(
        title="nearmargin",
        version=version("nearmargin"),
        description="Learn a distance metric from a labelled table, and classify by neighbours.",
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},  # the badge would come from another host
    )
    for routes in (predictions, models, analysis, comparisons, health):
        app.include_router(routes.router)
    handle_errors(app)
    generate = app.openapi
    app.openapi = lambda: _without_default_errors(generate())  # type: ignore[method-assign]
    return app


def _without_default_errors(schema: dict[str, Any]) -> dict[str, Any]:
    """FastAPI documents a validation error of its own, which no route here gives."""
    for path in schema["paths"].values():
        for responses in (operation["responses"] for operation in path.values()):
            if "422" in responses and MEDIA_TYPE not in responses["422"]["content"]:
                del responses["422"]
    for name in ("HTTPValidationError", "ValidationError"):
        schema["components"]["schemas"].pop(name, None)
    return schema
