"""SVG plots."""

import io
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from engine.analysis.margins import Cdf
from engine.reports import MarginReport

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, drawn in the viewer's fonts
    "svg.hashsalt": "nearmargin",  # the same plot is the same bytes
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
}
_BASELINE = "#6b7280"
_drawing = threading.Lock()  # matplotlib's settings are global


def margins(report: MarginReport, algorithm: str) -> bytes:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        margin_axes(axes)
        axes.set_title(f"Margins of {report.rows:,} rows: further right is better")
        if report.rows:
            euclidean, own = report.baseline.summary.mean, report.summary.mean
            label = f"Euclidean baseline (mean {euclidean:.3g})"
            cdf_curve(axes, report.baseline.cdf, label, color=_BASELINE, linestyle="--")
            cdf_curve(axes, report.cdf, f"{algorithm} (mean {own:.3g})")
            axes.legend(loc="lower right")

    return render(draw, 7, 4.4)


def margin_axes(axes: "Axes") -> None:
    axes.set(xlabel="leave-one-out margin", ylabel="share of rows at or below", ylim=(0, 1.01))
    axes.axvline(0, color="#111827", linewidth=0.8)


def cdf_curve(axes: "Axes", cdf: Cdf, label: str, **style: Any) -> None:
    axes.step(cdf.margin[:1] + cdf.margin, [0, *cdf.fraction], where="post", label=label, **style)


def render(draw: Callable[["Figure"], None], width: float, height: float) -> bytes:
    import matplotlib  # slow to import, and most processes never plot
    from matplotlib.figure import Figure

    with _drawing, matplotlib.rc_context(_STYLE), io.BytesIO() as svg:
        figure = Figure((width, height), layout="constrained")
        draw(figure)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return svg.getvalue()
