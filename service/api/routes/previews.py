"""Looking at a table before training on it."""

from fastapi import Request, Response
from pydantic import BaseModel

from engine.model.outcome import DataSummary
from engine.tables import Notice, TableOptions
from service.api.core import intake
from service.api.core.context import context_of
from service.api.openapi.operations import operation
from service.api.requests.bodies import receive
from service.api.responses.answers import answer
from service.api.responses.problems import problem
from service.api.responses.schemas import Problem
from service.api.routes.models import EXAMPLE_ROWS
from service.api.routing import new_router

router = new_router("models", "/previews")


class TablePreview(BaseModel):
    """`first_rows` are text, in the order of `columns`. Where training would refuse the table,
    `data` is null and `error` says why."""

    columns: list[str]
    first_rows: list[list[str | None]]
    data: DataSummary | None
    warnings: list[Notice]
    error: Problem | None


@router.post(
    "",
    response_model=TablePreview,
    **operation("previewTable", "write", options=TableOptions, rows=EXAMPLE_ROWS),
)
async def preview_table(request: Request) -> Response:
    """Read rows as `POST /models` would. Nothing is trained or stored."""
    context = context_of(request)
    async with receive(request, context) as body:
        view = dict(vars(await intake.digest(context, intake.read_preview, body)))
    refusal = view.pop("refusal")
    return answer(view | {"error": refusal and problem(**refusal.document)})
