"""SVG plots, for the `/plot` routes and for the dashboard, which shows those."""

import io
import threading
from collections.abc import Callable
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Any

from engine.neighbors.distribution import Cdf
from engine.reports.importance import Importance
from engine.reports.margins import MarginReport
from engine.tasks.classification.curve import Curve
from engine.tasks.classification.history import HistoryReport, HistoryStep

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Safe for the colour-blind: Okabe and Ito's, then three of Tol's.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#222222", "#56b4e9", "#d55e00"]
_COLOURS += ["#332288", "#882255", "#999933"]
STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, drawn in the viewer's fonts
    "svg.hashsalt": "nearmargin",  # the same plot is the same bytes
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "axes.prop_cycle": f"cycler(color={_COLOURS})",
}
_WIDTH = 4.4  # inches, with panels one above another, so that the text can be read on a phone
_LEGEND_ABOVE: Any = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2}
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
            figure.legend(loc="outside lower center")

    return render(draw, _WIDTH, 3.8)


def history(report: HistoryReport, algorithm: str) -> bytes:
    def draw(figure: "Figure") -> None:
        figure.suptitle(f"Learning under {algorithm},\nwhich ended with: {report.stopped}")
        margin, error = figure.subplots(2)
        history_curves(margin, error, report.steps)

    return render(draw, _WIDTH, 5.2)


def curve(report: Curve) -> bytes:
    def draw(figure: "Figure") -> None:
        flags, declines = figure.subplots(2, height_ratios=(3, 2))
        thresholds = [point.threshold for point in report.points]
        for key in ("precision", "recall", "flagged"):
            shares = [getattr(point, key) for point in report.points]
            flags.step(thresholds, shares, where="pre", label=key)
        if best := report.best:
            label = f"least cost, at {best.threshold:.3g}"
            flags.axvline(best.threshold, color=_BASELINE, linestyle="--", label=label)
        title = f"Flagging {_short(str(report.positive))},\namong {report.rows:,} held-out rows"
        figure.suptitle(title)
        flags.set(xlabel="threshold", ylabel="share", ylim=(0, 1.01))
        flags.legend(**_LEGEND_ABOVE)
        declines.plot(*zip(*((p.answered, p.error) for p in report.coverage), strict=True))
        declines.set(title="Answering only the surest rows", xlabel="share answered", xlim=(0, 1))
        declines.set(ylabel="error among those", ylim=(0, None))

    return render(draw, _WIDTH, 6)


def importance(report: Importance, loss: str) -> bytes:
    columns = report.columns[:20]

    def draw(figure: "Figure") -> None:
        axes, places = figure.subplots(), range(len(columns))
        axes.barh(
            places, [c.loss for c in columns], xerr=[c.error for c in columns], ecolor=_BASELINE
        )
        axes.set_yticks(places, [_short(column.name) for column in columns])
        label = f"rise in {loss} when shuffled,\nfrom {report.loss:.4g}, ± one standard error"
        figure.supxlabel(label, fontsize="medium")
        axes.invert_yaxis()

    return render(draw, _WIDTH, 1.4 + 0.28 * len(columns))


def performance(periods: list[tuple[int, float, int]], loss: str) -> bytes:
    """Each period has its rows, its loss, and the place of its model among those that answered."""

    def draw(figure: "Figure") -> None:
        axes, start, named = figure.subplots(), 0, set[int]()
        for model, run in groupby(periods, lambda period: period[2]):
            rows, values, _ = zip(*run, strict=True)
            edges, label = [*accumulate(rows, initial=start)], f"model {model + 1}"
            if start:
                axes.axvline(start, color=_BASELINE, linestyle="--", linewidth=1)
            style: Any = {"color": f"C{model}", "label": None if model in named else label}
            axes.stairs(values, edges, baseline=None, linewidth=2, **style)
            start, named = edges[-1], named | {model}
        if len(named) > 1:
            figure.legend(loc="outside lower center", ncols=4)
        title = "The answers whose truth is known" if periods else "No outcomes yet"
        highest = max((value for _, value, _ in periods), default=0) or 1
        axes.set(title=title, xlabel="answers, in order", ylabel=loss, ylim=(0, 1.1 * highest))

    return render(draw, _WIDTH, 3)


def comparison(results: list[dict[str, Any]]) -> bytes:
    """Each method's error on each split, and its margins over all of them."""

    def draw(figure: "Figure") -> None:
        # Subfigures, so that long names beside the first panel do not narrow the second.
        grid = figure.add_gridspec(2, height_ratios=(0.8 + 0.3 * len(results), 3.2))
        errors, spread = (figure.add_subfigure(grid[at]).subplots() for at in (0, 1))
        errors.set(xlabel="test error: each split, and the mean", ylim=(len(results) - 0.5, -0.5))
        errors.set_yticks(range(len(results)), [_caption(result) for result in results])
        margin_axes(spread)
        for at, result in enumerate(results):
            if result["failure"] is None:
                style: Any = {"color": f"C{at}", "linestyle": "-" if at < 10 else "--"}
                errors.plot(
                    result["errors"], [at] * len(result["errors"]), "o", color=f"C{at}", alpha=0.35
                )
                errors.plot(
                    result["error"], at, "|", color=f"C{at}", markersize=22, markeredgewidth=3
                )
                cdf_curve(spread, Cdf(**result["cdf"]), _caption(result), **style)
        # Given outright, since matplotlib would hide a name that starts with an underscore.
        curves = spread.lines[1:]
        spread.legend(curves, [str(curve.get_label()) for curve in curves], loc="lower right")

    return render(draw, _WIDTH, 4 + 0.5 * len(results))


def _caption(result: dict[str, Any]) -> str:
    return _short(result["name"]) + " (failed)" * (result["failure"] is not None)


def _short(name: str) -> str:
    """A caller's text, short and with nothing that XML forbids."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name[:30] + "…" * (len(name) > 30)


def history_curves(margin: "Axes", error: "Axes", steps: list[HistoryStep]) -> None:
    numbers = [step.step for step in steps]
    for axes, key, label in [
        (margin, "mean_margin", "mean margin"),
        (error, "train_error", "leave-one-out"),
        (error, "holdout_error", "held out"),
    ]:
        if steps and getattr(steps[0], key) is not None:
            axes.plot(numbers, [getattr(step, key) for step in steps], ".-", label=label)
        axes.locator_params("x", integer=True)
    margin.set(xlabel="step", ylabel="mean margin")
    error.set(xlabel="step", ylabel="1-NN error")
    if error.lines:
        error.legend(**_LEGEND_ABOVE)


def margin_axes(axes: "Axes") -> None:
    axes.set(xlabel="leave-one-out margin", ylabel="share of rows at or below", ylim=(0, 1.01))
    axes.axvline(0, color="#111827", linewidth=0.8)


def cdf_curve(axes: "Axes", cdf: Cdf, label: str, **style: Any) -> None:
    axes.step(cdf.margin[:1] + cdf.margin, [0, *cdf.fraction], where="post", label=label, **style)


def render(draw: Callable[["Figure"], None], width: float, height: float) -> bytes:
    import matplotlib  # slow to import, and most processes never plot
    from matplotlib.figure import Figure

    with _drawing, matplotlib.rc_context(STYLE), io.BytesIO() as svg:
        figure = Figure((width, height), layout="constrained")
        draw(figure)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return svg.getvalue()
