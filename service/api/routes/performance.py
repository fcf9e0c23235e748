"""What has become of an alias, and whether it is still right."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import Request, Response
from pydantic import BaseModel, Field

from engine.options import Options
from service.api.core import intake
from service.api.core.context import context_of
from service.api.openapi.operations import SVG, operation
from service.api.responses.answers import answer, drawing
from service.api.routing import new_router
from service.registry.history import error_of
from service.registry.records import Cause
from service.web import plots

router = new_router("aliases", "/aliases/{alias}")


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
    "/history",
    response_model=MovePage,
    **operation("getAliasHistory", "read", options=MoveListing, errors=(404,)),
)
def get_alias_history(alias: str, request: Request) -> Response:
    """Each move, and each change that failed, newest first."""
    context, asked = context_of(request), intake.query(request, MoveListing)
    before = None if asked.cursor is None else int(asked.cursor)
    found = context.history.moves(context.aliases.get(alias).name, asked.limit + 1, before)
    moves = [{key: getattr(move, key) for key in MoveView.model_fields} for move in found]
    following = str(found[-2].id) if len(found) > asked.limit else None
    return answer({"moves": moves[: asked.limit], "next": following})


@router.get(
    "/performance", response_model=Performance, **operation("getPerformance", "read", errors=(404,))
)
def get_performance(alias: str, request: Request) -> Response:
    """The error on its feedback, overall and over time."""
    return answer(vars(_performance(alias, request)))


@router.get(
    "/performance/plot",
    response_class=Response,
    **operation("plotPerformance", "read", content=SVG, errors=(404,)),
)
def plot_performance(alias: str, request: Request) -> Response:
    """The same, against the number of examples."""
    report = _performance(alias, request)
    points = [(each.rows, each.error or each.rmse or 0) for each in report.periods]
    return drawing(plots.performance(points, "error" if report.rmse is None else "RMSE"))


def _performance(alias: str, request: Request) -> Performance:
    context = context_of(request)
    record = context.registry.get("model", context.aliases.get(alias).name)
    task = record.outcome["data"].get("task", "classification")

    def score(rows: int, loss: float) -> tuple[int, float | None, float | None]:
        value = error_of(loss, rows, task) if rows else None
        return (rows, None, value) if task == "regression" else (rows, value, None)

    found = context.history.periods(alias, task)
    periods = [LivePeriod(*score(each.rows, each.loss), each.start, each.end) for each in found]
    return Performance(*score(sum(e.rows for e in found), sum(e.loss for e in found)), periods)
