"""Endpoints that only compute something from a model."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any

from fastapi import Response

from service.api.core.admission import Demand
from service.api.core.context import Context
from service.api.requests.dependencies import AppContext


def computed(endpoint: Callable[..., Response]) -> Callable[..., Awaitable[Response]]:
    """Admit an endpoint that takes a `model` by its cost. FastAPI would start dozens at once."""

    @wraps(endpoint)
    async def admitted(context: Context, model: object, **asked: Any) -> Response:
        demand = Demand(model, (endpoint, repr(asked)))
        return await context.compute(partial(endpoint, model=model, **asked), demand)

    signature = inspect.signature(endpoint)
    added = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=AppContext)
    parameters = [*signature.parameters.values(), added]
    vars(admitted)["__signature__"] = signature.replace(parameters=parameters)
    del vars(admitted)["__wrapped__"]  # by which FastAPI would take it for a plain function
    return admitted
