"""Comparing methods on the caller's own table."""

from functools import partial
from typing import Any

from fastapi import Request, Response

from service.api.core import intake, jobs, submission
from service.api.core.context import context_of
from service.api.openapi.operations import SVG, job_operation, operation
from service.api.responses.answers import answer, drawing
from service.api.responses.schemas import (
    ComparisonPage,
    ComparisonView,
    Listing,
    NewComparison,
    Waiting,
)
from service.api.routes.models import EXAMPLE_ROWS
from service.api.routing import new_router
from service.registry import Record
from service.web import plots

router = new_router("comparisons", "/comparisons")


@router.post(
    "",
    **job_operation(
        "createComparison", ComparisonView, NewComparison, EXAMPLE_ROWS | {"repeats": 2}
    ),
)
async def create_comparison(request: Request) -> Response:
    """Check the rows, the methods and the splits, and queue the job."""
    prepare = partial(intake.digest, context_of(request), intake.read_comparison_rows)
    return await submission.start(request, "comparison", prepare, _view)


@router.get(
    "", response_model=ComparisonPage, **operation("listComparisons", "read", options=Listing)
)
def list_comparisons(request: Request) -> Response:
    """Newest first."""
    return jobs.page(context_of(request), "comparison", intake.query(request, Listing), _view)


@router.get(
    "/{id}",
    response_model=ComparisonView,
    **operation("getComparison", "read", options=Waiting, errors=(404,)),
)
async def get_comparison(id: str, request: Request) -> Response:
    """Its results, once it is ready."""
    return await jobs.show(request, "comparison", id, intake.query(request, Waiting).wait, _view)


@router.delete("/{id}", status_code=204, **operation("deleteComparison", "write", errors=(404,)))
def delete_comparison(id: str, request: Request) -> Response:
    """Stop the job, and remove its record and its rows."""
    return jobs.delete(context_of(request), "comparison", id)


@router.post(
    "/{id}/cancel",
    response_model=ComparisonView,
    **operation("cancelComparison", "write", errors=(404,)),
)
def cancel_comparison(id: str, request: Request) -> Response:
    """Stop a queued or running job. One that has ended stays as it is."""
    return answer(_view(jobs.cancel(context_of(request), "comparison", id)))


@router.get(
    "/{id}/plot",
    response_class=Response,
    **operation("plotComparison", "read", content=SVG, errors=(404, 409)),
)
def plot_comparison(id: str, request: Request) -> Response:
    """Each method's errors and margin distribution."""
    registry = context_of(request).registry
    record = registry.get("comparison", registry.ready("comparison", id).id)
    return drawing(plots.comparison(record.outcome["results"]))


def _view(record: Record) -> dict[str, Any]:
    return jobs.job_view(record) | {"results": [], "pairs": [], "test": None} | record.outcome
