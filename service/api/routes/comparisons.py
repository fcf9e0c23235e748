"""Comparing methods on the caller's own table."""

from typing import Any

from fastapi import APIRouter, Request, Response

from service.api.core import jobs, submission
from service.api.core.options import Listing, NewComparison, Waiting
from service.api.openapi.operations import (
    EXAMPLE_ROWS,
    SVG,
    answers_with,
    errors,
    job_responses,
    takes_rows,
)
from service.api.requests.access import READ, WRITE
from service.api.requests.bodies import receive
from service.api.requests.dependencies import AppContext, Id, RequestKey
from service.api.requests.queries import NO_OPTIONS, InQuery
from service.api.responses.answers import answer, drawing
from service.api.responses.jobs import accepted, job_view
from service.api.responses.schemas import ComparisonPage, ComparisonView
from service.registry import Record
from service.web import plots

router = APIRouter(prefix="/comparisons", tags=["comparisons"])


@router.post(
    "",
    operation_id="createComparison",
    dependencies=[WRITE],
    status_code=202,
    responses=job_responses(ComparisonView),
    openapi_extra=takes_rows("CreateComparison", NewComparison, EXAMPLE_ROWS | {"repeats": 2}),
)
async def create_comparison(request: Request, context: AppContext, key: RequestKey) -> Response:
    """Check the rows, the methods and the splits, and queue the job."""
    async with receive(request, context) as body:
        order = await submission.submit(context, body, key, submission.prepare_comparison)
    return accepted(await jobs.settled(context, order.record, order.wait), _view)


@router.get("", operation_id="listComparisons", dependencies=[READ], response_model=ComparisonPage)
def list_comparisons(context: AppContext, asked: InQuery[Listing]) -> Response:
    """Newest first."""
    records, cursor = jobs.page(context, "comparison", asked)
    return answer({"comparisons": list(map(_view, records)), "next": cursor})


@router.get(
    "/{id}", operation_id="getComparison", dependencies=[READ], response_model=ComparisonView
)
async def get_comparison(context: AppContext, id: Id, asked: InQuery[Waiting]) -> Response:
    """Its results, once it is ready."""
    return answer(_view(await jobs.find(context, "comparison", id, asked.wait)))


@router.delete(
    "/{id}", operation_id="deleteComparison", dependencies=[WRITE, NO_OPTIONS], status_code=204
)
def delete_comparison(context: AppContext, id: Id) -> Response:
    """Stop the job, and remove its record and its rows."""
    jobs.delete(context, "comparison", id)
    return Response(status_code=204)


@router.post(
    "/{id}/cancel",
    operation_id="cancelComparison",
    dependencies=[WRITE, NO_OPTIONS],
    response_model=ComparisonView,
)
def cancel_comparison(context: AppContext, id: Id) -> Response:
    """Stop a queued or running job. One that has ended stays as it is."""
    return answer(_view(jobs.cancel(context, "comparison", id)))


@router.get(
    "/{id}/plot",
    operation_id="plotComparison",
    dependencies=[READ, NO_OPTIONS],
    response_class=Response,
    responses=errors(409) | answers_with(SVG),
)
def plot_comparison(context: AppContext, id: Id) -> Response:
    """Each method's errors and margin distribution."""
    registry = context.registry
    record = registry.get("comparison", registry.ready("comparison", id).id)
    return drawing(plots.comparison(record.outcome["results"]))


def _view(record: Record) -> dict[str, Any]:
    unfinished: dict[str, Any] = {"results": [], "pairs": [], "test": None, "warnings": []}
    return job_view(record) | unfinished | record.outcome
