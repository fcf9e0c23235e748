"""What a model learned, and how far to trust it."""

from fastapi import APIRouter, Response

from engine.reports.held_out import HeldOutOptions, HeldOutRows
from engine.reports.importance import Importance
from engine.reports.margins import MarginReport, margin_values
from engine.reports.metric import MetricReport
from engine.tasks.classification.bounds import BoundReport
from engine.tasks.classification.history import HistoryReport
from service.api.core.options import BoundOptions, MarginOptions
from service.api.openapi.operations import CSV, MODEL_ERRORS, SVG, answers_with
from service.api.requests.access import READ
from service.api.requests.dependencies import Accept, MetricModel
from service.api.requests.queries import NO_OPTIONS, InQuery
from service.api.requests.reports import computed
from service.api.responses.answers import answer, drawing, preferred
from service.api.responses.schemas import Margins
from service.api.responses.spreadsheets import csv_suspects
from service.web import plots

router = APIRouter(prefix="/models/{id}", tags=["analysis"], responses=MODEL_ERRORS)


@router.get(
    "/metric",
    operation_id="getMetric",
    dependencies=[READ, NO_OPTIONS],
    response_model=MetricReport,
)
@computed
def get_metric(model: MetricModel) -> Response:
    """The learned matrices, and each column's importance."""
    return answer(vars(MetricReport.of(model)))


@router.get(
    "/margins",
    operation_id="getMargins",
    dependencies=[READ],
    response_model=Margins,
    responses=answers_with(CSV),
)
@computed
def get_margins(
    model: MetricModel, options: InQuery[MarginOptions], accept: Accept = ""
) -> Response:
    """The margin distribution beside the Euclidean one, and the rows that look mislabelled. As
    CSV, it is the doubtful rows alone."""
    fields = options.fields_of(model.schema)
    report = MarginReport.of(model, options.limit, int(options.cursor), fields)
    if preferred(accept, [*CSV]):
        return csv_suspects(report.suspects[: report.suspect_count], fields)
    values = {"values": margin_values(model)} if "values" in options.include else {}
    return answer(vars(report) | values)


@router.get("/holdout", operation_id="getHoldout", dependencies=[READ], response_model=HeldOutRows)
@computed
def get_holdout(model: MetricModel, options: InQuery[HeldOutOptions]) -> Response:
    """Each held-out row's label, beside what was predicted for it."""
    return answer(vars(HeldOutRows.of(model, options.limit)))


@router.get(
    "/margins/plot",
    operation_id="plotMargins",
    dependencies=[READ, NO_OPTIONS],
    response_class=Response,
    responses=answers_with(SVG),
)
@computed
def plot_margins(model: MetricModel) -> Response:
    """Both cumulative distributions, as in Zou et al.'s Fig. 1."""
    model.task.require("margins", "The distribution of margins")
    return drawing(plots.margins(MarginReport.of(model, suspects=0), model.outcome.algorithm))


@router.get("/bound", operation_id="getBound", dependencies=[READ], response_model=BoundReport)
@computed
def get_bound(model: MetricModel, options: InQuery[BoundOptions]) -> Response:
    """Bounds on the error on unseen rows."""
    return answer(vars(BoundReport.of(model, options.delta, options.gamma)))


@router.get(
    "/history",
    operation_id="getHistory",
    dependencies=[READ, NO_OPTIONS],
    response_model=HistoryReport,
)
@computed
def get_history(model: MetricModel) -> Response:
    """Mean margin and errors, step by step."""
    return answer(vars(HistoryReport.of(model)))


@router.get(
    "/history/plot",
    operation_id="plotHistory",
    dependencies=[READ, NO_OPTIONS],
    response_class=Response,
    responses=answers_with(SVG),
)
@computed
def plot_history(model: MetricModel) -> Response:
    """As in Zou et al.'s Fig. 3."""
    return drawing(plots.history(HistoryReport.of(model), model.outcome.algorithm))


@router.get(
    "/importance",
    operation_id="getImportance",
    dependencies=[READ, NO_OPTIONS],
    response_model=Importance,
)
@computed
def get_importance(model: MetricModel) -> Response:
    """How much the held-out loss rises without each column's information."""
    return answer(vars(Importance.of(model)))


@router.get(
    "/importance/plot",
    operation_id="plotImportance",
    dependencies=[READ, NO_OPTIONS],
    response_class=Response,
    responses=answers_with(SVG),
)
@computed
def plot_importance(model: MetricModel) -> Response:
    """The twenty columns that matter most."""
    return drawing(plots.importance(Importance.of(model), model.task.loss.assessed_title))
