"""Small seeded tables, and slow obvious answers to check against."""

from pathlib import Path

import numpy as np
import pandas as pd

from engine import training
from engine.inference import PredictOptions, predict
from engine.learners import LEARNERS
from engine.options import Limits
from engine.reports.checks import with_warnings
from engine.tables import TableOptions, interpret
from engine.tables.readers.python import from_python
from engine.training.progress import Progress
from engine.updates import ChangedRows, Examples, RevisionOptions, rebuilt, revised

ROOT = Path(__file__).parent.parent
CLASS_LEARNERS = {name: kind for name, kind in LEARNERS.items() if "classes" in kind.supervision}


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


def customers(rows, seed):
    """A mixed table, each row's true chance of leaving, and whether it did. `noise` is no cause."""
    rng, plans = np.random.default_rng(seed), np.random.default_rng(99).normal(size=60)
    table = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, rows).round(1),
            "income": np.where(rng.random(rows) < 0.2, np.nan, rng.uniform(1e4, 9e4, rows).round()),
            "plan": [f"p{code}" for code in rng.integers(60, size=rows)],
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D"),
            "noise": rng.normal(size=rows).round(3),
        }
    )
    weekend = table.day.dt.day_of_week > 4
    logits = 2 * (abs(table.age - 50) < 12) + 2 * table.income.isna() + 2.5 * weekend
    chance = 1 / (1 + np.exp(2 - logits - plans[table.plan.str[1:].astype(int)]))
    return table, chance, rng.random(rows) < chance


def revise(model, added=None, **changes):
    """The model that `/examples` would make."""
    asked, known = RevisionOptions(**changes), (model.schema, model.classes)
    if added is not None and len(added):
        added = Examples.read(from_python(added), asked, Limits(), *known)
    rows, options = ChangedRows.of(model, added or None, asked, Limits())
    if asked.relearn:
        return with_warnings(training.train(rows, options, Progress()))
    return with_warnings(rebuilt(revised(model, rows, options)))
