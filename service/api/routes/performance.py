"""What has become of an alias, and whether it is still right."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from engine.options import Options
from engine.reports.segments import Segment
from engine.reports.served import Trial
from engine.task import task_named
from service.api.core.admission import Demand
from service.api.core.context import Context
from service.api.openapi.operations import MODEL_ERRORS, SVG, answers_with
from service.api.requests.access import READ
from service.api.requests.dependencies import AliasName, AppContext
from service.api.requests.queries import NO_OPTIONS, InQuery
from service.api.responses.answers import answer, drawing
from service.live.logged import served_rows
from service.registry.history import Period, error_of
from service.registry.records import Cause
from service.web import plots

router = APIRouter(prefix="/aliases/{alias}", tags=["aliases"])


class MoveListing(Options):
    limit: int = Field(100, ge=1, le=1000)
    """The most entries in a page."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None
    """The `next` of the page before."""
    kept: bool = False
    """Only the entries whose models still exist, and so can be put back."""


class MoveView(BaseModel):
    """Under `failed` and `rejected`, the alias stayed at `model_id`."""

    at: datetime
    model_id: str
    cause: Cause
    detail: str | None
    created_by: str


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
    """`model_id` is a model that was put or learned again. It stands for its versions too."""

    model_id: str
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Against(Trial):
    __doc__ = Trial.__doc__

    model_id: str = field(kw_only=True)


@dataclass(frozen=True)
class Performance(LiveScore):
    """Of the answers that were served, or for a row that was not logged, of the model's answer
    just before it learned the row. `periods` and `models` come oldest first."""

    periods: list[LivePeriod]
    models: list[LivePeriod]
    segments: list[Segment] | None = None
    against: Against | None = None


class PerformanceOptions(Options):
    against: str | None = None
    """Another model, by its id or an alias, to try on the same rows."""
    by: str | None = None
    """A column, for each of whose values or ranges `segments` gives the scores."""


@router.get(
    "/history", operation_id="getAliasHistory", dependencies=[READ], response_model=MovePage
)
def get_alias_history(
    context: AppContext, alias: AliasName, asked: InQuery[MoveListing]
) -> Response:
    """Each move, and each change that failed, newest first."""
    before = None if asked.cursor is None else int(asked.cursor)
    name = context.aliases.get(alias).name
    found = context.history.moves(name, asked.limit + 1, before, kept=asked.kept)
    moves = [{key: getattr(move, key) for key in MoveView.model_fields} for move in found]
    following = str(found[-2].id) if len(found) > asked.limit else None
    return answer({"moves": moves[: asked.limit], "next": following})


@router.get(
    "/performance",
    operation_id="getPerformance",
    dependencies=[READ],
    response_model=Performance,
    responses=MODEL_ERRORS,
)
async def get_performance(
    context: AppContext, alias: AliasName, asked: InQuery[PerformanceOptions]
) -> Response:
    """The error on its feedback: overall, over time and by model."""
    report = await context.run_io(_performance, context, alias)
    if asked.by is None and asked.against is None:
        return answer(vars(report))
    found = await context.run_io(context.aliases.get, alias)
    candidate = None if asked.against is None else await context.model(asked.against)

    def respond() -> Response:
        rows, against = served_rows(context.versions, found), None
        if candidate is not None:
            trial = rows.against(candidate.model.with_space("`against`"))
            against = Against(**vars(trial), model_id=candidate.id)
        segments = None if asked.by is None else rows.segments(asked.by)
        return answer(vars(replace(report, segments=segments, against=against)))

    return await context.compute(respond, Demand(None, "performance", is_costly=True))


@router.get(
    "/performance/plot",
    operation_id="plotPerformance",
    dependencies=[READ, NO_OPTIONS],
    response_class=Response,
    responses=answers_with(SVG),
)
def plot_performance(context: AppContext, alias: AliasName) -> Response:
    """The same, against the number of answers, with a mark at each move to another model."""
    report = _performance(context, alias)
    models = [each.model_id for each in report.models]
    points = [
        (each.rows, each.error or each.rmse or 0, models.index(each.model_id))
        for each in report.periods
    ]
    return drawing(plots.performance(points, "error" if report.rmse is None else "RMSE"))


def _performance(context: Context, alias: str) -> Performance:
    record = context.registry.get("model", context.aliases.get(alias).name)
    task = record.outcome["data"].get("task", "classification")

    def score(periods: list[Period]) -> dict[str, Any]:
        rows, loss = sum(each.rows for each in periods), sum(each.loss for each in periods)
        figure = {task_named(task).loss.field: error_of(loss, rows, task)} if rows else {}
        return {"rows": rows, "error": None, "rmse": None} | figure

    def summed(periods: list[Period]) -> LivePeriod:
        start, end = min(each.start for each in periods), max(each.end for each in periods)
        return LivePeriod(
            **score(periods),
            model_id=periods[0].origin,
            start=datetime.fromtimestamp(start, UTC),
            end=datetime.fromtimestamp(end, UTC),
        )

    found = context.history.periods(alias, task)
    origins = dict.fromkeys(period.origin for period in found)
    return Performance(
        **score(found),
        periods=[summed([period]) for period in found],
        models=[summed([each for each in found if each.origin == origin]) for origin in origins],
    )
