"""From POST to ready, beside a peer's fit."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean
from typing import Any

import mlpack
import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from scipy.stats import gmean
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.svm import SVC

from benchmarks.common import timed
from benchmarks.datasets import PAPER_SETS, scaled_splits, scaling_for, splits
from benchmarks.speed.bench import Bench, Figure, npz, predict, train
from engine import NearestNeighborClassifier
from engine._compute.arrays import Floats
from engine.spaces import Scaling

_OVER_2000_ROWS = PAPER_SETS[4:]
_REPEATS = 5  # splits; one has too few test rows to tell two good metrics apart


def lmnn(bench: Bench) -> Iterator[Figure]:
    """By default mlpack takes up to 100,000 steps, so it is also held to 100."""
    for name in ("satellite", "letter"):
        yield _learning(bench, name, "lmnn", "mlpack", _mlpack, repeats=1)
        hasty = partial(_mlpack, max_iterations=100)
        yield _learning(bench, name, "lmnn", "mlpack in 100 steps", hasty, _REPEATS)


def nca(bench: Bench) -> Iterator[Figure]:
    yield _learning(bench, "satellite", "nca", "scikit-learn", _scikit_learn, _REPEATS)


def auto(bench: Bench) -> Iterator[Figure]:
    ratios, bound = [], ""
    for name in _OVER_2000_ROWS:
        X, y, _, _ = next(splits(bench.data, name))
        ours, _ = train(bench.server, npz(X=X, y=y), holdout=0)
        scaling = Scaling.fit("uniform" if scaling_for(name) == "uniform" else "standard", X)
        theirs, ended = bench.rival(_grid_search, scaling.apply(X), y)
        ratios.append(theirs / ours)
        bound = bound if ended else "at least "
        peer = "an SVM's grid search" + ", stopped" * (not ended)
        yield Figure.race(f"`auto`, {name}", ours, peer, theirs)
    mean = f"{bound}{gmean(ratios):.2f} times as fast"
    yield Figure("`auto`, geometric mean", "", "", mean)


def examples(bench: Bench) -> Iterator[Figure]:
    X, y, X_test, y_test = bench.split("mnist")
    whole, path = train(bench.server, npz(X=X, y=y))
    rows, url = npz(X=X_test[:100], y=y_test[:100]), f"{path}/examples?wait=600"
    ours, added = timed(lambda: bench.server.http.post(url, content=rows))
    if added.status_code != 201:
        raise RuntimeError(added.text)
    yield Figure.race("Adding 100 rows to mnist", ours, "training it under `auto`", whole)


def _learning(
    bench: Bench,
    name: str,
    algorithm: str,
    peer: str,
    fit: Callable[..., Floats],
    repeats: int,
) -> Figure:
    """Mean times, and 1-NN's error on each split."""
    ours, theirs, our_errors, their_errors = [], [], [], []
    for X, y, X_test, y_test in scaled_splits(bench.data, name, repeats):
        seconds, path = train(bench.server, npz(X=X, y=y), algorithm=algorithm, holdout=0)
        ours.append(seconds)
        our_errors.append(fmean(y_test != predict(bench.server, path, npz(X=X_test))))
        seconds, L = bench.rival(fit, X, y)
        theirs.append(seconds)
        if L is not None:
            rule = NearestNeighborClassifier().fit(X @ L.T, y)
            their_errors.append(1 - rule.score(X_test @ L.T, y_test))
    peer += f", {_listed(their_errors)}" if len(their_errors) == repeats else ", stopped"
    measure = f"`{algorithm}`, {name}, {_listed(our_errors)}"
    return Figure.race(measure, fmean(ours), peer, fmean(theirs))


def _listed(errors: list[float]) -> str:
    return f"error {fmean(errors):.4f} ({' '.join(f'{error:.4f}' for error in errors)})"


def _mlpack(X: Floats, y: NDArray[Any], **options: int) -> Floats:
    codes = np.unique(y, return_inverse=True)[1]
    return mlpack.lmnn(X.copy(), labels=codes, k=1, optimizer="lbfgs", **options)["output"]


def _scikit_learn(X: Floats, y: NDArray[Any]) -> Floats:
    return NeighborhoodComponentsAnalysis().fit(X, y).components_


def _grid_search(X: Floats, y: NDArray[Any]) -> bool:
    grid = {"C": [1, 10, 100], "gamma": np.array([0.25, 1, 4]) / X.var(axis=0).sum()}
    folds = KFold(3, shuffle=True, random_state=0)
    with parallel_config("threading"):  # libsvm releases the GIL, and threads start at once
        GridSearchCV(SVC(cache_size=1000), grid, cv=folds, n_jobs=-1).fit(X, y)
    return True


MEASURES = lmnn, nca, auto, examples
