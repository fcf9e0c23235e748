"""Each method on each split. Every trial is saved as it ends."""

import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import engine
from benchmarks.common import fingerprint, remembered
from benchmarks.datasets import ALL_SETS, PAPER_SETS, Split, read, scaled_splits
from engine.learners import MetricLearner
from engine.neighbors import Index
from engine.neighbors.distribution import Cdf
from engine.neighbors.margins import leave_one_out
from engine.tasks.classification.history import HistoryReport

SMALL_SETS = (*PAPER_SETS[:6], "dna")
METHODS: dict[str, tuple[MetricLearner, tuple[str, ...]]] = {
    "Euclidean": (engine.Euclidean(), ALL_SETS),
    "LMNN": (engine.LMNN(k=1, passes=1, max_iter=100), ALL_SETS),
    "FrobMetric": (engine.FrobMetric(), PAPER_SETS),
    "SimbaMetric": (engine.SimbaMetric(), PAPER_SETS),
    "NCA": (engine.NCA(), ALL_SETS),
    "ITML": (engine.ITML(), ALL_SETS),
    "BoostMetric": (engine.BoostMetric(), PAPER_SETS),
    "RCA": (engine.RCA(), PAPER_SETS),
    "nearest": (engine.FrobMetric(passes=1), PAPER_SETS),
    "random": (engine.FrobMetric(triplets="random"), PAPER_SETS),
    "Algorithm 1": (engine.SimbaMetric(mode="paper"), SMALL_SETS),
    "variance 2": (engine.SimbaMetric(variance_weight=2), PAPER_SETS),
    "variance 8": (engine.SimbaMetric(variance_weight=8), PAPER_SETS),
}

Trial = dict[str, Any]
Results = dict[tuple[str, str], list[Trial]]  # by data set and method, one trial for each split


def run(data: Path, folder: Path) -> Results:
    results: Results = {}
    for name in ALL_SETS:
        for number, split in enumerate(scaled_splits(data, name)):
            for method, (learner, sets) in METHODS.items():
                if method in ("nearest", "random"):  # the paper has one triplet for each row
                    learner.set_params(n_triplets=len(split.X))
                if name in sets:
                    key = f"{name}-{number}-{method}-{fingerprint(learner.get_params())}"
                    trial = remembered(
                        folder / "trials" / f"{key}.json", partial(_try, learner, split)
                    )
                    results.setdefault((name, method), []).append(trial)
    return results


def _try(learner: MetricLearner, split: Split) -> Trial:
    started = time.perf_counter()
    learner.fit(split.X, split.y)
    seconds = time.perf_counter() - started
    points, queries = learner.transform(split.X), learner.transform(split.X_test)
    index = Index(points, np.unique(split.y, return_inverse=True)[1])
    margins = leave_one_out(index, np.arange(len(points))).known
    rules = {"1-NN": engine.NearestNeighborClassifier(), "3-NN": engine.KNNClassifier()}
    if isinstance(learner, engine.Euclidean):
        rules["RBWNN"] = engine.RBWNNClassifier()
    errors = {
        name: 1 - r.fit(points, split.y).score(queries, split.y_test) for name, r in rules.items()
    }
    spread = {"margin": margins.mean(), "variance": margins.var(), "cdf": Cdf.of(margins)}
    return errors | spread | {"seconds": seconds}


def convergence(data: Path, folder: Path) -> dict[str, list[dict[str, Any]]]:
    """SimbaMetric's history, as the service gives it, on three sets."""

    def history(name: str) -> dict[str, Any]:
        model = engine.train(*read(data, name), algorithm="simba", holdout=0.3, refit=False)
        return {"steps": list(map(asdict, HistoryReport.of(model).steps))}

    return {
        name: remembered(folder / "trials" / f"{name}-history.json", partial(history, name))[
            "steps"
        ]
        for name in ("satellite", "letter", "dna")
    }
