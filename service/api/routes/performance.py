"""What has become of an alias, and whether it is still right."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from engine.options import Options
from engine.task import task_named
from service.api.core.context import Context
from service.api.openapi.operations import SVG, answers_with
from service.api.requests.access import READ
from service.api.requests.dependencies import AliasName, AppContext
from service.api.requests.queries import NO_OPTIONS, InQuery
from service.api.responses.answers import answer, drawing
from service.registry.history import error_of
from service.registry.records import Cause
from service.web import plots

router = APIRouter(prefix="/aliases/{alias}", tags=["aliases"])


class MoveListing(Options):
    limit: int = Field(100, ge=1, le=1000)
    """The most entries in a page."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None
    """The `next` of the page before."""


class MoveView(BaseModel):
    """Under `failed` and `rejected`, the alias stayed at `model_id`."""

    at: datetime
    model_id: str
    cause: Cause
    detail: str | None


class MovePage(BaseModel):
    moves: list[MoveView]
    next: str | None


@dataclass(frozen=True)
class LiveScore:
    """Classes have an `error`, and numbers an `rmse`."""

    rows: int
    error: float | None
    rmse: float | None


@dataclass(frozen=True)
class LivePeriod(LiveScore):
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Performance(LiveScore):
    """Of the new examples, each predicted before it was learned. `periods` come oldest first."""

    periods: list[LivePeriod]


@router.get(
    "/history", operation_id="getAliasHistory", dependencies=[READ], response_model=MovePage
)
def get_alias_history(
    context: AppContext, alias: AliasName, asked: InQuery[MoveListing]
) -> Response:
    """Each move, and each change that failed, newest first."""
    before = None if asked.cursor is None else int(asked.cursor)
    found = context.history.moves(context.aliases.get(alias).name, asked.limit + 1, before)
    moves = [{key: getattr(move, key) for key in MoveView.model_fields} for move in found]
    following = str(found[-2].id) if len(found) > asked.limit else None
    return answer({"moves": moves[: asked.limit], "next": following})


@router.get(
    "/performance",
    operation_id="getPerformance",
    dependencies=[READ, NO_OPTIONS],
    response_model=Performance,
)
def get_performance(context: AppContext, alias: AliasName) -> Response:
    """The error on its feedback, overall and over time."""
    return answer(vars(_performance(context, alias)))


@router.get(
    "/performance/plot",
    operation_id="plotPerformance",
    dependencies=[READ, NO_OPTIONS],
    response_class=Response,
    responses=answers_with(SVG),
)
def plot_performance(context: AppContext, alias: AliasName) -> Response:
    """The same, against the number of examples."""
    report = _performance(context, alias)
    points = [(each.rows, each.error or each.rmse or 0) for each in report.periods]
    return drawing(plots.performance(points, "error" if report.rmse is None else "RMSE"))


def _performance(context: Context, alias: str) -> Performance:
    record = context.registry.get("model", context.aliases.get(alias).name)
    task = record.outcome["data"].get("task", "classification")

    def score(rows: int, loss: float) -> dict[str, Any]:
        figure = {task_named(task).loss.field: error_of(loss, rows, task)} if rows else {}
        return {"rows": rows, "error": None, "rmse": None} | figure

    found = context.history.periods(alias, task)
    periods = [LivePeriod(**score(p.rows, p.loss), start=p.start, end=p.end) for p in found]
    rows, loss = sum(period.rows for period in found), sum(period.loss for period in found)
    return Performance(**score(rows, loss), periods=periods)
