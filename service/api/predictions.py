"""Sending new rows to a model."""

from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response

from engine import prediction
from engine.model import Model
from engine.options import EvaluateOptions, PredictOptions
from engine.tables import FileOptions, Rows
from service.api import intake
from service.api.answers import answer
from service.api.bodies import receive
from service.api.context import context_of
from service.api.models import EXAMPLE_ROWS
from service.api.operations import CSV, OF_A_MODEL, operation
from service.api.routing import new_router
from service.api.schemas import Points, Predictions
from service.api.spreadsheets import csv_answer, wants_csv

router = new_router("predictions", "/models/{id}")

Chosen = TypeVar("Chosen", bound=FileOptions)
_EXAMPLE = {"X": [[1.6, 0.3], [4.4, 1.2]]}


@router.post(
    "/predict",
    response_model=Predictions,
    **operation(
        "predict", "predict", options=PredictOptions, rows=_EXAMPLE, content=CSV, errors=OF_A_MODEL
    ),
)
async def predict(id: str, request: Request) -> Response:
    """Labels, and on request the evidence for them."""
    context = context_of(request)
    model_id, model = await context.model(id)
    options, rows, small = await _new_rows(request, model, PredictOptions)
    as_csv = wants_csv(request.headers.get("accept", ""))

    def respond(predicted: dict[str, Any]) -> Response:
        return csv_answer(predicted) if as_csv else answer({"model_id": model_id} | predicted)

    return await context.predict(model, rows, options, respond, small=small)


@router.post(
    "/transform",
    response_model=Points,
    **operation("transform", "predict", options=FileOptions, rows=_EXAMPLE, errors=OF_A_MODEL),
)
async def transform(id: str, request: Request) -> Response:
    """Rows in the learned space, for a vector index of your own."""
    context = context_of(request)
    _, model = await context.model(id)
    _, rows, small = await _new_rows(request, model, FileOptions)
    space = model.fit.space
    context.settings.enforce("max_answer_values", len(rows.values) * len(space.metric.factor))
    return await context.compute(
        lambda: answer({"Z": list(space.embed(rows.values))} | rows.remarks()), heavy=not small
    )


@router.post(
    "/evaluate",
    response_model=prediction.Scores,
    **operation("evaluate", "read", options=EvaluateOptions, rows=EXAMPLE_ROWS, errors=OF_A_MODEL),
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


async def _new_rows(
    request: Request, model: Model, schema: type[Chosen]
) -> tuple[Chosen, Rows, bool]:
    """The options, the rows, and whether the body was small."""
    context, columns = context_of(request), model.data.schema
    async with receive(request, context) as body:
        if (few := intake.read_short_matrix(body, context.settings, columns)) is not None:
            return schema(), few, True
        options, rows = await intake.digest(context, intake.read_new_rows, body, schema, columns)
        return options, rows, body.is_tiny
