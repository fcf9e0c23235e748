"""A picture of the learned space."""

from fastapi import APIRouter, Response
from pydantic import Field

from engine.options import Options
from engine.reports.projection import Projection
from service.api.openapi.operations import MODEL_ERRORS
from service.api.requests.access import READ
from service.api.requests.dependencies import MetricModel
from service.api.requests.queries import InQuery
from service.api.requests.reports import computed
from service.api.responses.answers import answer

router = APIRouter(prefix="/models/{id}", tags=["analysis"], responses=MODEL_ERRORS)


class ProjectionOptions(Options):
    limit: int = Field(2000, ge=1, le=5000)
    """The most rows to give."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Draws the sample."""


@router.get(
    "/projection", operation_id="getProjection", dependencies=[READ], response_model=Projection
)
@computed
def get_projection(model: MetricModel, asked: InQuery[ProjectionOptions]) -> Response:
    """A sample of the rows, on the two principal axes of the learned space."""
    return answer(vars(Projection.of(model, asked.limit, asked.seed)))
