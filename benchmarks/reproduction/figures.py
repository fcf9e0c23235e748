"""Zou et al.'s four figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import picture
from benchmarks.datasets import PAPER_SETS
from benchmarks.reproduction.tables import PAPER_METHODS, TRIPLETS, critical_difference, means
from benchmarks.reproduction.trials import Results
from engine.neighbors.distribution import Cdf
from engine.tasks.classification.history import HistoryStep
from engine.training.significance import mean_ranks
from service.web import plots


def draw(results: Results, histories: dict[str, list[dict[str, Any]]], folder: Path) -> None:
    _distributions(results, PAPER_METHODS, folder / "margins.png")
    _distributions(results, TRIPLETS, folder / "triplets.png")
    with picture(folder / "convergence.png", 11, 5.5) as figure:
        for (name, steps), axes in zip(histories.items(), figure.subplots(2, 3).T, strict=True):
            plots.history_curves(axes[0], axes[1], [HistoryStep(**step) for step in steps])
            axes[0].set_title(name)
    _ranks(results, folder / "ranks.png")


def _distributions(results: Results, methods: Sequence[str], path: Path) -> None:
    with picture(path, 11, 7) as figure:
        *panels, key = figure.subplots(3, 4, sharey=True).ravel()
        for name, axes in zip(PAPER_SETS, panels, strict=True):
            axes.axvline(0, color="black", linewidth=0.8)
            axes.set_title(name)
            for method in methods:
                plots.cdf_curve(axes, Cdf(**results[name, method][0]["cdf"]), method)
        key.legend(*panels[0].get_legend_handles_labels(), loc="center")
        key.set_axis_off()
        figure.supxlabel("leave-one-out margin, on the first split")
        figure.supylabel("share of rows at or below")


def _ranks(results: Results, path: Path) -> None:
    ranks = mean_ranks(np.array([means(results, method, "1-NN") for method in PAPER_METHODS]))
    reach = critical_difference(len(ranks), len(PAPER_SETS))
    with picture(path, 7, 2.4) as figure:
        axes = figure.subplots()
        axes.errorbar(ranks, PAPER_METHODS, xerr=reach / 2, fmt="o", capsize=4)
        axes.set(xlabel="mean rank: bars that do not overlap differ at p = 0.05", ylim=(3.5, -0.5))
