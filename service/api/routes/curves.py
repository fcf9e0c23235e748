"""Choosing a threshold."""

from fastapi import Request, Response

from engine.reports.curve import Curve, CurveOptions
from service.api.core import intake
from service.api.core.context import context_of
from service.api.openapi.operations import OF_A_MODEL, SVG, operation
from service.api.responses.answers import answer, drawing
from service.api.routing import new_router
from service.web import plots

router = new_router("analysis", "/models/{id}")


@router.get(
    "/curve",
    response_model=Curve,
    **operation("getCurve", "read", options=CurveOptions, errors=OF_A_MODEL),
)
def get_curve(id: str, request: Request) -> Response:
    """Precision and recall at each threshold, and the one that costs least."""
    return answer(vars(_curve(id, request)))


@router.get(
    "/curve/plot",
    response_class=Response,
    **operation("plotCurve", "read", options=CurveOptions, content=SVG, errors=OF_A_MODEL),
)
def plot_curve(id: str, request: Request) -> Response:
    """The same, beside the error of the rows that each `min_probability` answers."""
    return drawing(plots.curve(_curve(id, request)))


def _curve(id: str, request: Request) -> Curve:
    return Curve.of(context_of(request).cache.get(id).model, intake.query(request, CurveOptions))
