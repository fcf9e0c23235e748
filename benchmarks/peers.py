"""The classifiers that a careful user would otherwise tune."""

from collections.abc import Callable
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from engine._compute.arrays import Floats, sample

Peer = Callable[[Floats, NDArray[Any]], Any]  # scaled rows and labels to a fitted classifier


def _tuned(estimator: Any, grid: dict[str, Any], X: Floats, y: NDArray[Any]) -> Any:
    """Chosen by three folds of at most 4,000 rows, then fitted on all."""
    rows, folds = sample(len(X), 4000), KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(estimator, grid, cv=folds, refit=False, n_jobs=-1).fit(X[rows], y[rows])
    return clone(estimator).set_params(**search.best_params_).fit(X, y)


def svm(X: Floats, y: NDArray[Any]) -> Any:
    gammas = np.array([0.25, 1, 4]) / X.var(axis=0).sum()
    return _tuned(SVC(cache_size=1000), {"C": [1, 10, 100], "gamma": gammas}, X, y)


def knn(X: Floats, y: NDArray[Any]) -> Any:
    grid = {"n_neighbors": [1, 3, 5, 9, 15, 25], "weights": ["uniform", "distance"]}
    return _tuned(KNeighborsClassifier(), grid, X, y)


def lightgbm(X: Floats, y: NDArray[Any]) -> Any:
    trees = {"n_estimators": 300, "learning_rate": 0.05, "colsample_bytree": 0.5}
    settings: dict[str, Any] = trees | {"reg_lambda": 1, "min_child_samples": 10}
    return LGBMClassifier(**settings, random_state=0, verbose=-1).fit(X, y)


def forest(X: Floats, y: NDArray[Any]) -> Any:
    return RandomForestClassifier(random_state=0, n_jobs=-1).fit(X, y)


def logistic(X: Floats, y: NDArray[Any]) -> Any:
    return _tuned(LogisticRegression(max_iter=500), {"C": [0.1, 1, 10]}, X, y)


FOR_TABLES: dict[str, Peer] = {"SVM": svm, "LightGBM": lightgbm, "k-NN": knn, "forest": forest}
FOR_EMBEDDINGS: dict[str, Peer] = {"SVM": svm, "logistic": logistic}
