"""Training, with no server."""

from typing import Any

from engine.model import Model, Trained, TrainingOptions
from engine.options import Limits, parse
from engine.tables import Dataset, Table, from_python, interpret
from engine.training import Progress
from engine.updates import ChangedRows, RevisionOptions


def train(X: Any, y: Any = None, *, groups: Any = None, **options: Any) -> Model | Any:
    """Train as `POST /models` does, with the same options. Matching gives a `MatchingModel`."""
    return train_on(from_python(X, y, groups), parse(TrainingOptions, options))


def relearn(model: Trained) -> Model | Any:
    """Train again on a model's own rows, with its own options."""
    return _fit(*ChangedRows.of(model, None, RevisionOptions(relearn=True), Limits()))


def train_on(table: Table, options: TrainingOptions) -> Model | Any:
    return _fit(interpret(table, options, Limits()), options)


def _fit(data: Dataset, options: TrainingOptions) -> Model | Any:
    data.task.validate(data, options)
    return data.task.with_warnings(data.task.train(data, options, Progress()))
