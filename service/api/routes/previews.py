"""Looking at a table before training on it."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from engine.model.outcome import DataSummary
from engine.tables import Notice, TableOptions
from service.api.core import intake
from service.api.openapi.operations import EXAMPLE_ROWS, takes_rows
from service.api.requests.access import WRITE
from service.api.requests.bodies import receive
from service.api.requests.dependencies import AppContext
from service.api.responses.answers import answer
from service.api.responses.problems import problem
from service.api.responses.schemas import Problem

router = APIRouter(prefix="/previews", tags=["models"])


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
    operation_id="previewTable",
    dependencies=[WRITE],
    response_model=TablePreview,
    openapi_extra=takes_rows("PreviewTable", TableOptions, EXAMPLE_ROWS),
)
async def preview_table(request: Request, context: AppContext) -> Response:
    """Read rows as `POST /models` would. Nothing is trained or stored."""
    async with receive(request, context) as body:
        view = dict(vars(await intake.read_off_loop(context, intake.read_preview, body)))
    refusal = view.pop("refusal")
    return answer(view | {"error": refusal and problem(**refusal.document)})
