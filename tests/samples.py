"""Small seeded tables, and slow obvious answers to check against."""

from pathlib import Path

import numpy as np

from engine.inference import PredictOptions, predict
from engine.options import Limits
from engine.tables import TableOptions, interpret
from engine.tables.readers.python import from_python

ROOT = Path(__file__).parent.parent


def blobs(rows=90, width=4, classes=3, spread=1.0, seed=0):
    """Classes that differ in the first two features. The others are noise."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    X = rng.normal(scale=spread, size=(rows, width))
    angles = 2 * np.pi * y / classes
    X[:, :2] += 3 * np.column_stack([np.cos(angles), np.sin(angles)])[:, :width]
    return X, y


def dataset(X, y, groups=None):
    return interpret(from_python(X, y, groups), TableOptions(), Limits())


def distances(queries, points, weights=None):
    squares = (np.asarray(queries)[:, None] - np.asarray(points)[None]) ** 2
    return np.sqrt((squares if weights is None else squares * weights[:, None]).sum(axis=2))


def slow_margins(points, labels):
    apart, same = distances(points, points), np.equal.outer(labels, labels)
    np.fill_diagonal(apart, np.inf)
    return (np.where(same, np.inf, apart).min(1) - np.where(same, apart, np.inf).min(1)) / 2


def csv_of(X, y=None, names=None):
    names = names or [f"f{j}" for j in range(len(X[0]))] + ["label"] * (y is not None)
    rows = [[*row, *([] if y is None else [y[i]])] for i, row in enumerate(X)]
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows]).encode()


def ask(model, rows, *include, **options):
    """The answer that `/predict` would give."""
    asked = PredictOptions(include=include, **options)
    return predict(model, model.schema.read(from_python(rows)), asked, Limits()).as_dict()
