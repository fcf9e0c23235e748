"""Calibration, conformal coverage, novelty and suspects, on rows that training never saw."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import engine
from benchmarks.common import arguments, remembered, table
from benchmarks.datasets import Split, arrays, read, splits
from benchmarks.models import LARGE_SETS, auto_model
from engine._compute.arrays import Floats
from engine.inference import PredictOptions, predict
from engine.options import Limits
from engine.reports.margins import MarginReport
from engine.rules import CLASSIFIERS
from engine.tables import Rows, Values

ALPHAS = (0.1, 0.01)


def ask(model: engine.Model, rows: Floats, *include: Any, **options: Any) -> dict[str, Any]:
    return predict(
        model,
        Rows(Values(rows), None, []),
        PredictOptions(include=list(include), **options),
        Limits(),
    ).as_dict()


def calibration_error(model: engine.Model, split: Split, classifier: str) -> float:
    """Expected calibration error of the predicted class's probability, over 15 equal bins."""
    answer = ask(model, split.X_test, "probabilities", classifier=classifier)
    confidence = np.max(answer["probabilities"], axis=1)
    excess = confidence - (answer["predictions"] == split.y_test)
    gaps = np.bincount(np.minimum(confidence * 15, 14).astype(int), excess)
    return float(np.abs(gaps).sum() / len(excess))


def behaviour(model: engine.Model, split: Split) -> dict[str, float]:
    answer = ask(model, split.X_test, "novelty")
    figures = {"accuracy": np.mean(answer["predictions"] == split.y_test)}
    for alpha in ALPHAS:
        sets = ask(model, split.X_test, "sets", alpha=alpha)["sets"]
        covered = [label in members for label, members in zip(split.y_test, sets, strict=True)]
        figures[f"coverage at {1 - alpha}"] = np.mean(covered)
    figures["novel"] = np.mean(np.array(answer["novelty"]) > 0.95)
    return {name: float(value) for name, value in figures.items()}


def under_auto(folder: Path, data: Path, name: str) -> dict[str, Any]:
    split = next(splits(data, name))
    model = auto_model(folder, name, 0, split)
    figures = {rule: calibration_error(model, split, rule) for rule in CLASSIFIERS}
    figures |= behaviour(model, split)
    if name == "clinc150":
        inside, outside = (
            ask(model, rows, "novelty")["novelty"]
            for rows in (split.X_test, arrays(data, name)["X_oos"])
        )
        figures["auroc"] = roc_auc_score([0] * len(inside) + [1] * len(outside), inside + outside)
    return figures


def over_splits(data: Path, name: str, refit: bool) -> dict[str, float]:
    """Ten splits, under a named learner since `auto` would take ten times as long."""
    options: dict[str, Any] = {"algorithm": "simba", "classifier": "local_ridge", "holdout": 0.25}
    runs = [
        behaviour(engine.train(split.X, split.y, refit=refit, seed=seed, **options), split)
        for seed, split in enumerate(splits(data, name))
    ]
    return {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}


def suspects(data: Path, name: str) -> dict[str, float]:
    """The share of 2% flipped labels that each method puts in its top 2%."""
    X, labels = read(data, name)
    classes, y = np.unique(labels, return_inverse=True)
    rng = np.random.default_rng(0)
    flipped = rng.choice(len(y), len(y) // 50, replace=False)
    y[flipped] = (y[flipped] + rng.integers(1, len(classes), len(flipped))) % len(classes)
    ours = [suspect.row for suspect in MarginReport.of(engine.train(X, y), len(flipped)).suspects]
    voter = KNeighborsClassifier(10, weights="distance")
    quality = get_label_quality_scores(y, cross_val_predict(voter, X, y, method="predict_proba"))
    found: dict[str, Any] = {
        "auto": ours,
        "cleanlab, over 10-NN": np.argsort(quality)[: len(flipped)],
    }
    return {method: float(np.isin(rows, flipped).mean()) for method, rows in found.items()}


def sections(data: Path, folder: Path) -> Iterator[tuple[str, dict[str, dict[str, Any]]]]:
    def kept(measure: Any, *case: Any) -> dict[str, Any]:
        name = "-".join(map(str, (getattr(measure, "func", measure).__name__, *case)))
        return remembered(folder / "trust" / f"{name}.json", partial(measure, data, *case))

    yield "under auto", {name: kept(partial(under_auto, folder), name) for name in LARGE_SETS}
    cases = [(name, refit) for name in ("satellite", "usps") for refit in (False, True)]
    yield (
        "ten splits",
        {f"{name}, refit {refit}": kept(over_splits, name, refit) for name, refit in cases},
    )
    yield "flipped labels found", {name: kept(suspects, name) for name in ("letter", "usps")}


def main() -> None:
    options = arguments(__doc__, results="auto").parse_args()
    for title, results in sections(options.data, options.results):
        columns = list(dict.fromkeys(key for row in results.values() for key in row))
        rows = [[name, *(row.get(key, "") for key in columns)] for name, row in results.items()]
        print(table([title, *columns], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
