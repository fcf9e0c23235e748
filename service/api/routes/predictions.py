"""Sending new rows to a model."""

from functools import cache, partial
from typing import TypeVar

import numpy as np
from fastapi import Request, Response

from engine.inference import EVIDENCE, Answer, PredictOptions
from engine.model import Model
from engine.reports import scores
from engine.reports.drift import Drift
from engine.reports.scores import EvaluateOptions
from engine.tables import FileOptions, Rows
from service.api.core import intake
from service.api.core.context import context_of
from service.api.openapi.operations import CSV, OF_A_MODEL, operation
from service.api.requests.bodies import receive
from service.api.responses import vectors
from service.api.responses.answers import answer, preferred
from service.api.responses.schemas import AnyScores, Points, Predictions
from service.api.responses.spreadsheets import csv_answer
from service.api.routes.models import EXAMPLE_ROWS
from service.api.routing import authorize, new_router

router = new_router("predictions", "/models/{id}")

Chosen = TypeVar("Chosen", bound=FileOptions)
_defaults = cache(lambda schema: schema())
_EXAMPLE = {"X": [[1.6, 0.3], [4.4, 1.2]]}


@router.post(
    "/predict",
    response_model=Predictions,
    **operation(
        "predict", "predict", options=PredictOptions, rows=_EXAMPLE, content=CSV, errors=OF_A_MODEL
    ),
)
async def predict(id: str, request: Request) -> Response:
    """Labels, and on request the evidence for them. Evidence that shows training rows, as
    `neighbors` does, needs the scope `read`."""
    context = context_of(request)
    model_id, model = await context.model(id)
    options, rows, small = await _new_rows(request, model, PredictOptions)
    authorize_evidence(request, options)
    as_csv = preferred(request.headers.get("accept", ""), [*CSV])

    def respond(predicted: Answer) -> Response:
        if as_csv:
            return csv_answer(predicted)
        return answer({"model_id": model_id} | predicted.as_dict())

    return await context.predict(id, model, rows, options, respond, small=small)


@router.post(
    "/transform",
    response_model=Points,
    **operation(
        "transform",
        "predict",
        options=FileOptions,
        rows=_EXAMPLE,
        content=vectors.CONTENT,
        errors=OF_A_MODEL,
    ),
)
async def transform(id: str, request: Request) -> Response:
    """Rows in the learned space, for a vector index of your own."""
    context = context_of(request)
    _, model = await context.model(id)
    _, rows, small = await _new_rows(request, model, FileOptions)
    space = model.space
    context.settings.enforce("max_answer_values", len(rows.values) * len(space.metric.factor))

    def respond() -> Response:
        if kind := vectors.wanted(request.headers.get("accept", "")):
            points = space.embed(rows.values)
            return vectors.streamed(kind, points, np.arange(len(points)), rows.ids)
        said = {"ids": rows.listed_ids, "warnings": rows.warnings}
        return answer({"Z": list(space.embed(rows.values))} | {k: v for k, v in said.items() if v})

    return await context.compute(respond, heavy=not small)


@router.post(
    "/evaluate",
    response_model=AnyScores,
    **operation("evaluate", "read", options=EvaluateOptions, rows=EXAMPLE_ROWS, errors=OF_A_MODEL),
)
async def evaluate(id: str, request: Request) -> Response:
    """Scores on labelled rows of your own."""
    context = context_of(request)
    _, model = await context.model(id)
    model.needs_labels("A score on labelled rows")
    known = model.schema, model.classes
    async with receive(request, context) as body:
        options, data = await intake.digest(context, intake.read_labelled_rows, body, *known)
    scored = partial(scores.evaluate, model, data, options, context.settings)
    return await context.compute(lambda: answer(vars(scored())), heavy=True)


@router.post(
    "/drift",
    response_model=Drift,
    **operation("getDrift", "read", options=FileOptions, rows=_EXAMPLE, errors=OF_A_MODEL),
)
async def drift(id: str, request: Request) -> Response:
    """Whether these rows are like the training rows, and which columns are not."""
    context = context_of(request)
    _, model = await context.model(id)
    async with receive(request, context) as body:
        rows, groups = await intake.digest(context, intake.read_grouped_rows, body, model.schema)
    return await context.compute(lambda: answer(vars(Drift.of(model, rows, groups))), heavy=True)


def authorize_evidence(request: Request, options: PredictOptions) -> None:
    for name in options.include:
        if EVIDENCE[name].discloses_rows:
            authorize(request, "read", f"`include={name}`, which shows training rows,")


async def _new_rows(
    request: Request, model: Model, schema: type[Chosen]
) -> tuple[Chosen, Rows, bool]:
    """The options, the rows, and whether the body was small."""
    context, columns = context_of(request), model.schema
    async with receive(request, context) as body:
        if (few := intake.read_plain_rows(body, context.settings, columns)) is not None:
            return _defaults(schema), few, True
        options, rows = await intake.digest(context, intake.read_new_rows, body, schema, columns)
        return options, rows, body.is_tiny
