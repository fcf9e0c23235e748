"""Sending new rows to a model."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response

from engine import prediction
from engine.arrays import Floats
from engine.model import Model
from engine.options import PredictOptions
from engine.parameters import Options
from service.api import intake
from service.api.answers import answer
from service.api.bodies import receive
from service.api.context import context_of
from service.api.operations import operation
from service.api.schemas import Points, Predictions

router = APIRouter(prefix="/models/{id}", tags=["predictions"])

Chosen = TypeVar("Chosen", bound=Options)
_EXAMPLE = {"X": [[1.6, 0.3], [4.4, 1.2]]}
_ERRORS = (404, 409, 500)


@router.post(
    "/predict",
    response_model=Predictions,
    **operation("predict", options=PredictOptions, rows=_EXAMPLE, errors=_ERRORS),
)
async def predict(id: str, request: Request) -> Response:
    """Labels, and on request the evidence for them."""
    limits = context_of(request).settings

    def respond(model: Model, options: PredictOptions, values: Floats) -> dict[str, Any]:
        return {"model_id": id} | prediction.predict(model, values, options, limits)

    return await _with_rows(request, id, PredictOptions, respond)


@router.post(
    "/transform",
    response_model=Points,
    **operation("transform", options=Options, rows=_EXAMPLE, errors=_ERRORS),
)
async def transform(id: str, request: Request) -> Response:
    """Rows in the learned space, for a vector index of your own."""
    limits = context_of(request).settings

    def respond(model: Model, _: Options, values: Floats) -> dict[str, Any]:
        limits.enforce("max_answer_values", len(values) * len(model.space.metric.factor))
        return {"Z": list(model.space.embed(values))}

    return await _with_rows(request, id, Options, respond)


async def _with_rows(
    request: Request,
    model_id: str,
    schema: type[Chosen],
    respond: Callable[[Model, Chosen, Floats], dict[str, Any]],
) -> Response:
    context = context_of(request)
    model = await context.model(model_id)
    async with receive(request, context.settings) as body:
        read = await intake.digest(context, intake.read_new_rows, body, schema, model.data.schema)
    return await context.compute(lambda: answer(respond(model, *read)), heavy=not body.is_tiny)
