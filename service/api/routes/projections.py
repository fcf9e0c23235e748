"""A picture of the learned space."""

from fastapi import Request, Response
from pydantic import Field

from engine.options import Options
from engine.reports.projection import Projection
from service.api.core import intake
from service.api.core.context import context_of
from service.api.openapi.operations import OF_A_MODEL, operation
from service.api.responses.answers import answer
from service.api.routing import new_router

router = new_router("analysis", "/models/{id}")


class ProjectionOptions(Options):
    limit: int = Field(2000, ge=1, le=5000)
    """The most rows to give."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Draws the sample."""


@router.get(
    "/projection",
    response_model=Projection,
    **operation("getProjection", "read", options=ProjectionOptions, errors=OF_A_MODEL),
)
async def get_projection(id: str, request: Request) -> Response:
    """A sample of the rows, on the two principal axes of the learned space."""
    context, asked = context_of(request), intake.query(request, ProjectionOptions)
    _, model = await context.model(id)
    projection = await context.compute(Projection.of, model, asked.limit, asked.seed, heavy=True)
    return answer(vars(projection))
