"""Our figures beside the paper's."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from benchmarks.common import table
from benchmarks.datasets import ALL_SETS, PAPER_SETS
from benchmarks.reproduction import published
from benchmarks.reproduction.trials import METHODS, SMALL_SETS, Results
from engine._compute.arrays import Floats
from engine.training.significance import mean_ranks

PAPER_METHODS = ("Euclidean", "LMNN", "FrobMetric", "SimbaMetric")
OTHER_METHODS = ("NCA", "ITML", "BoostMetric", "RCA")
TRIPLETS = ("nearest", "random")


def means(results: Results, method: str, figure: str, sets: Sequence[str] = PAPER_SETS) -> Floats:
    return np.array([np.mean([trial[figure] for trial in results[name, method]]) for name in sets])


def critical_difference(methods: int, sets: int, alpha: float = 0.05) -> float:
    """Bonferroni–Dunn: the gap in mean rank that tells a method from a control."""
    quantile = stats.norm.isf(alpha / 2 / (methods - 1))
    return float(quantile * np.sqrt(methods * (methods + 1) / (6 * sets)))


def report(results: Results) -> str:
    def beside(
        figure: str,
        methods: Sequence[str],
        theirs: Mapping[str, Sequence[float]],
        form: str = ".4f",
    ) -> str:
        columns = [
            [
                f"{ours:{form}}" + (f" ({theirs[method][at]:{form}})" if method in theirs else "")
                for at, ours in enumerate(means(results, method, figure))
            ]
            for method in methods
        ]
        return table(["", *methods], zip(PAPER_SETS, *columns, strict=True))

    sections = {
        "Ratios to Euclidean": _ratios(results),
        "1-NN test error": beside("1-NN", PAPER_METHODS + OTHER_METHODS, published.ERRORS),
        "Mean margin": beside("margin", PAPER_METHODS + OTHER_METHODS, published.MARGINS),
        "Seconds to fit": beside(
            "seconds", PAPER_METHODS[1:] + OTHER_METHODS, published.SECONDS, ".2f"
        ),
        "Triplets: error": beside("1-NN", TRIPLETS, published.ERRORS),
        "Triplets: mean margin": beside("margin", TRIPLETS, published.MARGINS),
        "Mean ranks": _ranks(results),
        "Margin against error": _margin_against_error(results),
        "Forms of SimbaMetric": _simba(results),
        "RBWNN": _rbwnn(results),
    }
    return "".join(f"## {title}\n\n{text}\n\n" for title, text in sections.items())


def _ratios(results: Results) -> str:
    def theirs(method: str) -> object:
        errors = published.ERRORS
        return (
            stats.gmean(np.divide(errors[method], errors["Euclidean"])) if method in errors else ""
        )

    euclidean = means(results, "Euclidean", "1-NN")
    rows = [
        [method, stats.gmean(means(results, method, "1-NN") / euclidean), theirs(method)]
        for method in PAPER_METHODS[1:] + OTHER_METHODS + TRIPLETS
    ]
    return table(["", "ours", "paper's"], rows)


def _ranks(results: Results) -> str:
    ours = mean_ranks(np.array([means(results, method, "1-NN") for method in PAPER_METHODS]))
    theirs = mean_ranks(np.array([published.ERRORS[method] for method in PAPER_METHODS]))
    ranks = table(["", *PAPER_METHODS], [["ours", *ours], ["paper's tables", *theirs]], 2)
    return f"{ranks}\n\nCritical difference: {critical_difference(4, len(PAPER_SETS)):.2f}"


def _margin_against_error(results: Results) -> str:
    methods = PAPER_METHODS + OTHER_METHODS
    margins, errors = (
        np.array([means(results, m, f) for m in methods]) for f in ("margin", "1-NN")
    )
    correlations = [
        stats.spearmanr(m, e).statistic for m, e in zip(margins.T, errors.T, strict=True)
    ]
    larger, lower = margins[1:] > margins[0], errors[1:] < errors[0]
    return (
        f"Spearman's ρ over the methods, by set: {np.round(correlations, 2).tolist()}, "
        f"median {np.median(correlations):.2f}.\n\n"
        f"Against Euclidean, {larger.sum()} of {larger.size} fits had a larger mean margin, and "
        f"{np.sum(larger & lower)} of those a lower error. The largest margin had the lowest error "
        f"on {np.sum(margins.argmax(axis=0) == errors.argmin(axis=0))} of {len(PAPER_SETS)} sets."
    )


def _simba(results: Results) -> str:
    rows = []
    for method in ("variance 2", "variance 8", "Algorithm 1"):
        sets = METHODS[method][1]
        error, variance = (
            means(results, method, figure, sets) / means(results, "SimbaMetric", figure, sets)
            for figure in ("1-NN", "variance")
        )
        rows.append(
            [method, stats.gmean(error), stats.gmean(variance), f"{sum(error < 1)} of {len(sets)}"]
        )
    plain, printed = (means(results, m, "1-NN", SMALL_SETS) for m in ("Euclidean", "Algorithm 1"))
    ratios = table(
        ["over the default's", "error", "margin variance", "sets with a lower error"], rows
    )
    return f"{ratios}\n\nAlgorithm 1 over Euclidean: {stats.gmean(printed / plain):.3f}"


def _rbwnn(results: Results) -> str:
    ours = means(results, "Euclidean", "RBWNN", ALL_SETS)
    rivals = {m: means(results, m, "3-NN", ALL_SETS) for m in ("Euclidean", "LMNN", "NCA", "ITML")}
    rows: list[Sequence[object]] = list(zip(ALL_SETS, ours, *rivals.values(), strict=True))
    rows += [
        ["RBWNN's error ratio", "", *(f"{stats.gmean(ours / e):.3f}" for e in rivals.values())],
        [
            "its mean gain, points",
            "",
            *(f"{100 * np.mean(e - ours):+.1f}" for e in rivals.values()),
        ],
        ["sets gaining 2 or more", "", *(sum(e - ours >= 0.02) for e in rivals.values())],
    ]
    return table(["test error", "RBWNN", *(f"{name} 3-NN" for name in rivals)], rows, 4)
