"""`auto` on tables of mixed columns, with CatBoost and LightGBM run beside it on the same folds."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from numpy.typing import NDArray
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from threadpoolctl import threadpool_limits

import engine
from benchmarks.common import arguments, remembered, table
from engine.inference import PredictOptions, predict
from engine.inference.evidence.base import conformal, least_conformity
from engine.options import Limits
from engine.tables import from_python
from engine.warmup import warm_up

# From a frame, its labels and whether they are numbers, to a function that gives numbers or the
# probabilities of the sorted classes.
Predict = Callable[[pd.DataFrame], NDArray[Any]]
Method = Callable[[pd.DataFrame, pd.Series, bool], Predict]


def auto(X: pd.DataFrame, y: pd.Series, numbers: bool, **options: Any) -> Predict:
    task = "regression" if numbers else "classification"
    model = engine.train(X, y, task=task, holdout=0, **options)

    def probabilities(rows: pd.DataFrame) -> NDArray[Any]:
        read, asked = (
            model.schema.read(from_python(rows)),
            PredictOptions(include=["probabilities"]),
        )
        return np.array(predict(model, read, asked, Limits()).evidence["probabilities"])

    return model.predict if numbers else probabilities


def catboost(X: pd.DataFrame, y: pd.Series, numbers: bool) -> Predict:
    """Its defaults, but with no pairs of categories above four classes, which take many minutes."""
    words = dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "")
    settings = {"cat_features": [*words], "verbose": 0, "allow_writing_files": False}
    settings |= {"max_ctr_complexity": 1} if not numbers and y.nunique() > 4 else {}
    model = (CatBoostRegressor if numbers else CatBoostClassifier)(**settings).fit(
        X.fillna(words), y
    )
    return lambda rows: (model.predict if numbers else model.predict_proba)(rows.fillna(words))


def boosted(X: pd.DataFrame, y: pd.Series, numbers: bool) -> Predict:
    """The mean of five models at a rate of 0.05, each stopped early on its own fold."""
    words = X.select_dtypes(exclude=["number", "bool"]).astype("category").dtypes.to_dict()
    X, kind = X.astype(words), lightgbm.LGBMRegressor if numbers else lightgbm.LGBMClassifier
    models: list[Any] = []
    y = y if numbers else y.astype("category").cat.codes
    for held in np.random.default_rng(0).permutation(len(X)) % 5 == np.arange(5)[:, None]:
        stop: Any = {"eval_X": X[held], "eval_y": y[held]}
        stop["callbacks"] = [lightgbm.early_stopping(50, verbose=False)]
        models.append(
            kind(n_estimators=3000, learning_rate=0.05, verbose=-1).fit(X[~held], y[~held], **stop)
        )

    def mean(rows: pd.DataFrame) -> NDArray[Any]:
        rows = rows.assign(
            **{n: rows[n].where(rows[n].isin(t.categories)).astype(t) for n, t in words.items()}
        )
        return np.mean([(m.predict if numbers else m.predict_proba)(rows) for m in models], axis=0)

    return mean


METHODS: dict[str, Method] = {
    "auto": auto,
    "rows alone": partial(auto, trend="none"),
    "CatBoost": catboost,
    "LightGBM": boosted,
}


def trial(method: Method, frame: pd.DataFrame, test: NDArray[Any], numbers: bool) -> dict[str, Any]:
    X, y, started = frame.drop(columns="target"), frame["target"], time.perf_counter()
    predict = method(X[~test], y[~test], numbers)
    seconds, said = time.perf_counter() - started, predict(X[test])
    return {"loss": loss_of(said, y[test], y[~test], numbers), "seconds": seconds}


def loss_of(said: NDArray[Any], truth: pd.Series, trained: pd.Series, numbers: bool) -> float:
    if numbers:
        return root_mean_squared_error(truth, said)
    if said.shape[1] == 2:
        return 1 - roc_auc_score(truth, said[:, 1])
    return log_loss(truth, said, labels=sorted(trained.unique()))


def measure(path: Path, results: Path) -> list[float]:
    """CatBoost's loss, each other method's over that, and our time over CatBoost's."""
    frame, means = pd.read_csv(path), {}
    folds = np.random.default_rng(0).permutation(len(frame)) % 3
    for name, method in METHODS.items():
        trials = [
            remembered(
                results / name / f"{path.name}-{fold}.json",
                partial(trial, method, frame, folds == fold, path.parent.name == "numbers"),
            )
            for fold in range(1 + (len(frame) < 7000) + (len(frame) < 3500))
        ]
        means[name] = pd.DataFrame(trials).mean()
    peer = means.pop("CatBoost")
    ratios = [mean["loss"] / peer["loss"] for mean in means.values()]
    return [peer["loss"], *ratios, means["auto"]["seconds"] / peer["seconds"]]


def intervals(path: Path) -> dict[str, Any]:
    """Of the default call's 90% intervals, on every row in turn: the share that hold the truth, and
    their mean width over that of the one fixed width which the same held-out rows would give."""
    frame, covered, widths = pd.read_csv(path), [], []
    X, y = frame.drop(columns="target"), frame["target"].to_numpy()
    for test in np.random.default_rng(0).permutation(len(frame)) % 3 == np.arange(3)[:, None]:
        model = engine.train(X[~test], y[~test], task="regression")
        rows, asked = model.schema.read(from_python(X[test])), PredictOptions(include=["intervals"])
        low, high = np.transpose(predict(model, rows, asked, Limits()).evidence["intervals"])
        held = conformal(model, model.predictor.fit.rule)
        fixed = -2 * least_conformity(-np.abs(held.truth - held.predicted), asked.alpha)
        covered.append(np.mean((low <= y[test]) & (y[test] <= high)))
        widths.append(np.mean(high - low) / fixed)
    return {"covered": np.mean(covered), "width": np.mean(widths)}


def main() -> None:
    options = arguments(__doc__, results="tables").parse_args()
    threadpool_limits(1, "blas")  # as in a job on two cores
    warm_up()
    for kind in ("classes", "numbers"):
        paths = sorted((options.data / "tables" / kind).glob("*.csv.gz"))
        rows = {path.name.partition(".")[0]: measure(path, options.results) for path in paths}
        lines = [[name, *figures] for name, figures in rows.items()]
        lines.append(["geometric mean", "", *gmean([each[1:] for each in rows.values()])])
        header = [kind, "CatBoost's loss", "`auto`", "`trend: none`", "LightGBM", "time to train"]
        print(table(header, lines), end="\n\n")
    found = {
        name: remembered(options.results / f"intervals-{name}.json", partial(intervals, path))
        for name, path in zip(rows, paths, strict=True)
    }
    lines = [[name, *figures.values()] for name, figures in found.items()]
    print(table(["90% intervals", "cover", "width over a fixed one"], lines))


if __name__ == "__main__":
    main()
