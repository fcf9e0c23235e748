"""Training, with no server."""

from typing import Any

from engine import training
from engine.model import Model, TrainingOptions
from engine.options import Limits, parse
from engine.reports.checks import with_warnings
from engine.tables import Dataset, Table, from_python, interpret
from engine.training import Progress
from engine.updates import ChangedRows, RevisionOptions


def train(X: Any, y: Any = None, *, groups: Any = None, **options: Any) -> Model:
    """Train as `POST /models` does, with the same options."""
    return train_on(from_python(X, y, groups), parse(TrainingOptions, options))


def relearn(model: Model) -> Model:
    """Train again on a model's own rows, with its own options."""
    return _fit(*ChangedRows.of(model, None, RevisionOptions(relearn=True), Limits()))


def train_on(table: Table, options: TrainingOptions) -> Model:
    return _fit(interpret(table, options, Limits()), options)


def _fit(data: Dataset, options: TrainingOptions) -> Model:
    training.validate(data, options)
    return with_warnings(training.train(data, options, Progress()))
