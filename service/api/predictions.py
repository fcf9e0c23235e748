"""Sending new rows to a model."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from fastapi import Request, Response

from engine import prediction
from engine.options import EvaluateOptions, PredictOptions
from engine.tables import FileOptions, Rows
from service.api import intake
from service.api.answers import answer
from service.api.bodies import receive
from service.api.context import context_of
from service.api.models import EXAMPLE_ROWS
from service.api.operations import CSV, operation
from service.api.routing import new_router
from service.api.schemas import Points, Predictions
from service.api.spreadsheets import csv_answer, wants_csv
from service.cache import Served

router = new_router("predictions", "/models/{id}")

Chosen = TypeVar("Chosen", bound=FileOptions)
_EXAMPLE = {"X": [[1.6, 0.3], [4.4, 1.2]]}
_ERRORS = (404, 409, 500)


@router.post(
    "/predict",
    response_model=Predictions,
    **operation(
        "predict", "predict", options=PredictOptions, rows=_EXAMPLE, content=CSV, errors=_ERRORS
    ),
)
async def predict(id: str, request: Request) -> Response:
    """Labels, and on request the evidence for them."""
    limits = context_of(request).settings

    def respond(served: Served, options: PredictOptions, rows: Rows) -> Response:
        predicted = prediction.predict(served.model, rows, options, limits)
        if wants_csv(request.headers.get("accept", "")):
            return csv_answer(predicted)
        return answer({"model_id": served.id} | predicted)

    return await _with_rows(request, id, PredictOptions, respond)


@router.post(
    "/transform",
    response_model=Points,
    **operation("transform", "predict", options=FileOptions, rows=_EXAMPLE, errors=_ERRORS),
)
async def transform(id: str, request: Request) -> Response:
    """Rows in the learned space, for a vector index of your own."""
    limits = context_of(request).settings

    def respond(served: Served, _: FileOptions, rows: Rows) -> Response:
        space = served.model.fit.space
        limits.enforce("max_answer_values", len(rows.values) * len(space.metric.factor))
        warnings = {"warnings": rows.warnings} if rows.warnings else {}
        return answer({"Z": list(space.embed(rows.values))} | warnings)

    return await _with_rows(request, id, FileOptions, respond)


@router.post(
    "/evaluate",
    response_model=prediction.Scores,
    **operation("evaluate", "read", options=EvaluateOptions, rows=EXAMPLE_ROWS, errors=_ERRORS),
)
async def evaluate(id: str, request: Request) -> Response:
    """Scores on labelled rows of your own."""
    context = context_of(request)
    _, model = await context.model(id)
    known = model.data.schema, model.data.classes
    async with receive(request, context) as body:
        options, data = await intake.digest(context, intake.read_labelled_rows, body, *known)
    scores = partial(prediction.evaluate, model, data, options, context.settings)
    return await context.compute(lambda: answer(vars(scores())), heavy=True)


async def _with_rows(
    request: Request,
    name: str,
    schema: type[Chosen],
    respond: Callable[[Served, Chosen, Rows], Response],
) -> Response:
    context = context_of(request)
    served = await context.model(name)
    columns = served.model.data.schema
    async with receive(request, context) as body:
        read = await intake.digest(context, intake.read_new_rows, body, schema, columns)
    return await context.compute(respond, served, *read, heavy=not body.is_tiny)
