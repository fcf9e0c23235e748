"""A model's rows: listing them, and making a new model with some changed."""

from functools import partial

from fastapi import APIRouter, Request, Response

from engine.reports.columns import StoredColumns
from engine.reports.rows import RowPage
from service.api.core import jobs, submission
from service.api.core.options import NewExamples, RowListing
from service.api.openapi.operations import EXAMPLE_ROWS, MODEL_ERRORS, job_responses, takes_rows
from service.api.requests.access import READ, WRITE
from service.api.requests.bodies import receive
from service.api.requests.dependencies import AppContext, Id, ReadyModel, RequestKey
from service.api.requests.queries import NO_OPTIONS, InQuery
from service.api.requests.reports import computed
from service.api.responses.answers import answer
from service.api.responses.jobs import accepted
from service.api.responses.schemas import ModelView
from service.api.routes.models import model_view

router = APIRouter(prefix="/models/{id}", tags=["examples"])


@router.get(
    "/rows",
    operation_id="listRows",
    dependencies=[READ],
    response_model=RowPage,
    responses=MODEL_ERRORS,
)
@computed
def list_rows(model: ReadyModel, asked: InQuery[RowListing]) -> Response:
    """Each row's number, id, label and group."""
    fields = asked.fields_of(model.schema)
    page = RowPage.of(model, int(asked.cursor), asked.limit, asked.label, asked.id, fields)
    return answer(vars(page))


@router.get(
    "/columns",
    operation_id="listColumns",
    dependencies=[READ, NO_OPTIONS],
    response_model=StoredColumns,
    responses=MODEL_ERRORS,
)
@computed
def list_columns(model: ReadyModel) -> Response:
    """Each column that it stores, with its commonest values."""
    return answer(vars(StoredColumns.of(model)))


@router.post(
    "/examples",
    operation_id="addExamples",
    dependencies=[WRITE],
    status_code=202,
    responses=job_responses(ModelView),
    openapi_extra=takes_rows("AddExamples", NewExamples, EXAMPLE_ROWS),
)
async def add_examples(request: Request, context: AppContext, id: Id, key: RequestKey) -> Response:
    """Queue a new model with rows added, removed or relabelled. This one stays as it is."""
    prepare = partial(submission.prepare_revision, parent=id)
    async with receive(request, context) as body:
        order = await submission.submit(context, body, key, prepare)
    return accepted(await jobs.settled(context, order.record, order.wait), model_view)
