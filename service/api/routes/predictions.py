"""Sending new rows to a model."""

from functools import cache, partial
from typing import TypeVar

import numpy as np
from fastapi import APIRouter, Request, Response

from engine.inference import PredictOptions
from engine.model import Trained
from engine.reports import scores
from engine.reports.drift import Drift, DriftOptions, grouped_rows
from engine.reports.scores import EvaluateOptions
from engine.tables import FileOptions, Rows
from service.api.core import intake
from service.api.core.admission import Demand
from service.api.core.context import Context, demand_of
from service.api.core.logged import read_log
from service.api.openapi.operations import CSV, EXAMPLE_ROWS, MODEL_ERRORS, answers_with, takes_rows
from service.api.requests.access import PREDICT, READ, authorize_evidence
from service.api.requests.bodies import receive
from service.api.requests.dependencies import Accept, AppContext, Id, MetricModel
from service.api.responses import vectors
from service.api.responses.answers import answer, long_answer, preferred
from service.api.responses.predictions import CsvWriter, JsonWriter
from service.api.responses.schemas import AnyScores, Points, Predictions

router = APIRouter(prefix="/models/{id}", tags=["predictions"], responses=MODEL_ERRORS)

Chosen = TypeVar("Chosen", bound=FileOptions)
_defaults = cache(lambda schema: schema())
_EXAMPLE = {"X": [[1.6, 0.3], [4.4, 1.2]]}


# `middleware.fast_predict` calls this endpoint itself, and so repeats its dependencies.
@router.post(
    "/predict",
    operation_id="predict",
    dependencies=[PREDICT],
    response_model=Predictions,
    responses=answers_with(CSV),
    openapi_extra=takes_rows("Predict", PredictOptions, _EXAMPLE),
)
async def predict(request: Request, context: AppContext, id: Id, accept: Accept = "") -> Response:
    """Labels, and on request the evidence for them. Evidence that shows training rows, as
    `neighbors` does, needs the scope `read`."""
    model_id, model = served = await context.model(id)
    options, rows = await _new_rows(request, context, model, PredictOptions)
    authorize_evidence(request, options)
    scratch = context.scratch
    writer = CsvWriter(scratch) if preferred(accept, [*CSV]) else JsonWriter(model_id, scratch)
    return await context.predict(id, served, rows, options, writer)


@router.post(
    "/transform",
    operation_id="transform",
    dependencies=[PREDICT],
    response_model=Points,
    responses=answers_with(vectors.CONTENT),
    openapi_extra=takes_rows("Transform", FileOptions, _EXAMPLE),
)
async def transform(
    request: Request, context: AppContext, model: MetricModel, accept: Accept = ""
) -> Response:
    """Rows in the learned space, for a vector index of your own."""
    _, rows = await _new_rows(request, context, model, FileOptions)
    space = model.space
    context.settings.enforce("max_answer_values", len(rows.values) * len(space.metric.factor))

    def respond() -> Response:
        if kind := vectors.wanted(accept):
            points = space.embed(rows.values)
            return vectors.streamed(kind, points, np.arange(len(points)), rows.ids)
        said = {"ids": rows.listed_ids, "lines": rows.listed_lines, "warnings": rows.warnings}
        content = {"Z": iter(space.embed(rows.values))} | {k: v for k, v in said.items() if v}
        return long_answer(content, context.scratch)

    return await context.compute(respond, demand_of(model, "transform", rows, accept))


@router.post(
    "/evaluate",
    operation_id="evaluate",
    dependencies=[READ],
    response_model=AnyScores,
    openapi_extra=takes_rows("Evaluate", EvaluateOptions, EXAMPLE_ROWS),
)
async def evaluate(request: Request, context: AppContext, model: MetricModel) -> Response:
    """Scores on labelled rows of your own, without any that the model holds."""
    model.task.require("predictions", "A score on labelled rows")
    async with receive(request, context) as body:
        options, data, by = await intake.read_off_loop(
            context, intake.read_labelled_rows, body, model.schema, model.classes, model=model
        )
    demand = Demand(model, ("evaluate", repr(options)), len(data), data.values.nbytes)
    return await context.compute(
        lambda: answer(vars(scores.evaluate(model, data, options, by))), demand
    )


@router.post(
    "/drift",
    operation_id="getDrift",
    dependencies=[READ],
    response_model=Drift,
    openapi_extra=takes_rows("GetDrift", DriftOptions, _EXAMPLE),
)
async def drift(request: Request, context: AppContext, id: Id, model: MetricModel) -> Response:
    """Whether these rows are like the training rows, and which columns are not. With no rows, an
    alias's logged ones are compared."""
    async with receive(request, context) as body:
        rows, groups = await intake.read_off_loop(
            context, intake.read_rows_to_compare, body, model.schema, model=model
        )
    if not len(rows.values):
        read = partial(grouped_rows, options=FileOptions(), schema=model.schema)
        rows, groups = await read_log(context, id, model, read, with_outcomes=True)
    demand = demand_of(model, "drift", rows)._replace(is_costly=True)
    return await context.compute(lambda: answer(vars(Drift.of(model, rows, groups))), demand)


async def _new_rows(
    request: Request, context: Context, model: Trained, schema: type[Chosen]
) -> tuple[Chosen, Rows]:
    columns = model.schema
    async with receive(request, context) as body:
        if (few := intake.read_plain_rows(body, context.settings, columns)) is not None:
            return _defaults(schema), few
        return await intake.read_off_loop(
            context, intake.read_new_rows, body, schema, columns, model=model
        )
