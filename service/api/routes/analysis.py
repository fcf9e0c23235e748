"""What a model learned, and how far to trust it."""

from fastapi import Request, Response

from engine.reports.bounds import BoundReport
from engine.reports.held_out import HeldOutOptions, HeldOutRows
from engine.reports.history import HistoryReport
from engine.reports.importance import Importance
from engine.reports.margins import MarginReport, margin_values
from engine.reports.metric import MetricReport
from service.api.core import intake
from service.api.core.context import context_of
from service.api.openapi.operations import CSV, OF_A_MODEL, SVG, operation
from service.api.responses.answers import answer, drawing, preferred
from service.api.responses.schemas import BoundOptions, MarginOptions, Margins
from service.api.responses.spreadsheets import csv_suspects
from service.api.routing import new_router
from service.web import plots

router = new_router("analysis", "/models/{id}")


@router.get(
    "/metric", response_model=MetricReport, **operation("getMetric", "read", errors=OF_A_MODEL)
)
def get_metric(id: str, request: Request) -> Response:
    """The learned matrices, and each column's importance."""
    return answer(vars(MetricReport.of(context_of(request).cache.get(id).model)))


@router.get(
    "/margins",
    response_model=Margins,
    **operation("getMargins", "read", options=MarginOptions, content=CSV, errors=OF_A_MODEL),
)
def get_margins(id: str, request: Request) -> Response:
    """The margin distribution beside the Euclidean one, and the rows that look mislabelled. As
    CSV, it is the doubtful rows alone."""
    model, options = context_of(request).cache.get(id).model, intake.query(request, MarginOptions)
    fields = options.fields_of(model.schema)
    report = MarginReport.of(model, options.limit, int(options.cursor), fields)
    if preferred(request.headers.get("accept", ""), [*CSV]):
        return csv_suspects(report.suspects[: report.suspect_count], fields)
    values = {"values": margin_values(model)} if "values" in options.include else {}
    return answer(vars(report) | values)


@router.get(
    "/holdout",
    response_model=HeldOutRows,
    **operation("getHoldout", "read", options=HeldOutOptions, errors=OF_A_MODEL),
)
def get_holdout(id: str, request: Request) -> Response:
    """Each held-out row's label, beside what was predicted for it."""
    model, options = context_of(request).cache.get(id).model, intake.query(request, HeldOutOptions)
    return answer(vars(HeldOutRows.of(model, options.limit)))


@router.get(
    "/margins/plot",
    response_class=Response,
    **operation("plotMargins", "read", content=SVG, errors=OF_A_MODEL),
)
def plot_margins(id: str, request: Request) -> Response:
    """Both cumulative distributions, as in Zou et al.'s Fig. 1."""
    model = context_of(request).cache.get(id).model
    model.needs_classes("The distribution of margins")
    return drawing(plots.margins(MarginReport.of(model, suspects=0), model.outcome.algorithm))


@router.get(
    "/bound",
    response_model=BoundReport,
    **operation("getBound", "read", options=BoundOptions, errors=OF_A_MODEL),
)
def get_bound(id: str, request: Request) -> Response:
    """Bounds on the error on unseen rows."""
    model, options = context_of(request).cache.get(id).model, intake.query(request, BoundOptions)
    return answer(vars(BoundReport.of(model, options.delta, options.gamma)))


@router.get(
    "/history", response_model=HistoryReport, **operation("getHistory", "read", errors=OF_A_MODEL)
)
def get_history(id: str, request: Request) -> Response:
    """Mean margin and errors, step by step."""
    return answer(vars(HistoryReport.of(context_of(request).cache.get(id).model)))


@router.get(
    "/history/plot",
    response_class=Response,
    **operation("plotHistory", "read", content=SVG, errors=OF_A_MODEL),
)
def plot_history(id: str, request: Request) -> Response:
    """As in Zou et al.'s Fig. 3."""
    model = context_of(request).cache.get(id).model
    return drawing(plots.history(HistoryReport.of(model), model.outcome.algorithm))


@router.get(
    "/importance",
    response_model=Importance,
    **operation("getImportance", "read", errors=OF_A_MODEL),
)
def get_importance(id: str, request: Request) -> Response:
    """How much the held-out loss rises without each column's information."""
    return answer(vars(Importance.of(context_of(request).cache.get(id).model)))


@router.get(
    "/importance/plot",
    response_class=Response,
    **operation("plotImportance", "read", content=SVG, errors=OF_A_MODEL),
)
def plot_importance(id: str, request: Request) -> Response:
    """The twenty columns that matter most."""
    model = context_of(request).cache.get(id).model
    loss = "log-loss" if model.classes else "RMSE"
    return drawing(plots.importance(Importance.of(model), loss))
