"""Comparing methods on the caller's own table."""

from typing import Any

from fastapi import APIRouter, Request, Response

from service.api import intake, jobs
from service.api.answers import answer, drawing
from service.api.context import context_of
from service.api.models import EXAMPLE_ROWS
from service.api.operations import SVG, operation
from service.api.schemas import ComparisonPage, ComparisonView, Listing, NewComparison, Waiting
from service.registry import Record
from service.web import plots

router = APIRouter(prefix="/comparisons", tags=["comparisons"])


@router.post(
    "",
    status_code=202,
    response_model=ComparisonView,
    **operation(
        "createComparison",
        options=NewComparison,
        rows=EXAMPLE_ROWS | {"repeats": 2},
        errors=(404, 409, 429),
        also={201: {"model": ComparisonView, "description": "Ready within `wait`."}},
    ),
)
async def create_comparison(request: Request) -> Response:
    """Check the rows, the methods and the splits, and queue the job."""
    return await jobs.start(request, "comparison", intake.read_contest, _view)


@router.get("", response_model=ComparisonPage, **operation("listComparisons", options=Listing))
def list_comparisons(request: Request) -> Response:
    """Newest first."""
    return jobs.page(context_of(request), "comparison", intake.query(request, Listing), _view)


@router.get(
    "/{id}",
    response_model=ComparisonView,
    **operation("getComparison", options=Waiting, errors=(404,)),
)
async def get_comparison(id: str, request: Request) -> Response:
    wait = intake.query(request, Waiting).wait
    return answer(_view(await jobs.settled(context_of(request), "comparison", id, wait)))


@router.delete("/{id}", status_code=204, **operation("deleteComparison", errors=(404,)))
def delete_comparison(id: str, request: Request) -> Response:
    """Stop the job, and remove its record and its rows."""
    return jobs.delete(context_of(request), "comparison", id)


@router.post(
    "/{id}/cancel", response_model=ComparisonView, **operation("cancelComparison", errors=(404,))
)
def cancel_comparison(id: str, request: Request) -> Response:
    """Stop a queued or running job. One that has ended stays as it is."""
    return answer(_view(jobs.cancel(context_of(request), "comparison", id)))


@router.get(
    "/{id}/plot",
    response_class=Response,
    **operation("plotComparison", content=SVG, errors=(404, 409)),
)
def plot_comparison(id: str, request: Request) -> Response:
    """Each method's errors and margin distribution."""
    record = jobs.ready(context_of(request), "comparison", id)
    return drawing(plots.comparison(record.outcome["results"]))


def _view(record: Record) -> dict[str, Any]:
    return jobs.job_view(record) | {"results": [], "pairs": [], "test": None} | record.outcome
