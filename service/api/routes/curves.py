"""Choosing a threshold."""

from fastapi import APIRouter, Response

from engine.tasks.classification.curve import Curve, CurveOptions
from service.api.openapi.operations import MODEL_ERRORS, SVG, answers_with
from service.api.requests.access import READ
from service.api.requests.dependencies import MetricModel
from service.api.requests.queries import InQuery
from service.api.requests.reports import computed
from service.api.responses.answers import answer, drawing
from service.web import plots

router = APIRouter(prefix="/models/{id}", tags=["analysis"], responses=MODEL_ERRORS)


@router.get("/curve", operation_id="getCurve", dependencies=[READ], response_model=Curve)
@computed
def get_curve(model: MetricModel, options: InQuery[CurveOptions]) -> Response:
    """Precision and recall at each threshold, and the one that costs least."""
    return answer(vars(Curve.of(model, options)))


@router.get(
    "/curve/plot",
    operation_id="plotCurve",
    dependencies=[READ],
    response_class=Response,
    responses=answers_with(SVG),
)
@computed
def plot_curve(model: MetricModel, options: InQuery[CurveOptions]) -> Response:
    """The same, beside the error of the rows that each `min_probability` answers."""
    return drawing(plots.curve(Curve.of(model, options)))
