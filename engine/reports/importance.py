"""How much each column is worth to a model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints, sample
from engine._compute.memo import remembered
from engine.errors import InvalidOption
from engine.inference.evidence.surrogate import surrogate_of
from engine.model import Model, Predictor
from engine.rules.policy import Policy
from engine.tables import Dataset

_MOST_ROWS, _FEWEST_ROWS = 1500, 100
_MOST_PREDICTIONS = 40_000
_WIDEST = 1024  # columns. Shuffling each takes time in their square, so a wider table is screened
_SCREENED_COLUMNS, _SCREENING_ROWS = 50, 32


@dataclass(frozen=True)
class ColumnImportance:
    """`loss` is the rise when the column is shuffled, and `error` is its standard error."""

    name: str
    loss: float
    error: float


@dataclass(frozen=True)
class Importance:
    """On `rows` that the model did not learn from. Their own `loss` is the log-loss or the RMSE.

    Of more than 1,024 `columns`, only the 50 whose reasons are largest are measured and listed.
    """

    rows: int
    loss: float
    columns: list[ColumnImportance]

    @classmethod
    def of(cls, model: Model) -> Self:
        model.task.require("importance", "A rise in the loss")
        measured, plain, shuffled = _losses(model)
        loss, power = model.task.loss.figure(plain), model.task.loss.power
        means = shuffled.mean(axis=1)
        errors = (shuffled - plain).std(axis=1) / np.sqrt(max(len(plain) - 1, 1))
        errors *= power * (means + 1e-300) ** (power - 1)  # by the delta method
        means = means**power - loss
        names = [model.schema.features[at].name for at in measured]
        columns = map(ColumnImportance, names, means.tolist(), errors.tolist())
        return cls(len(plain), float(loss), sorted(columns, key=lambda column: -column.loss))


@remembered
def _losses(model: Model) -> tuple[Ints, Floats, Floats]:
    """The columns that are measured, each row's loss, and (columns, rows) with each column's values
    taken from other training rows."""
    data = model.predictor.data
    most = int(np.clip(_MOST_PREDICTIONS // data.values.width, _FEWEST_ROWS, _MOST_ROWS))
    parts: list[tuple[Predictor, Dataset, Dataset | None]] = [
        (scored, trial.held.take(sample(len(trial.held), most // len(model.scored))), None)
        for scored, trial in zip(model.scored, model.holdout.trials, strict=True)
    ]
    if not parts:  # its own rows will do, each in a fold that did not learn from it
        rows = data.y.sample(data.y.scorable(data.groups), most, seed=0)
        folds = model.holdout.judge(model.predictor).as_if_new(rows)
        parts = [(judge, data.take(own), data.take(own)) for judge, own in folds]
    if not parts:
        raise InvalidOption("The model has too few rows to measure what a column is worth.")

    def losses(column: int | None, seed: int) -> Floats:
        found, rng = [], np.random.default_rng(seed)
        for predictor, rows, own in parts:
            values = rows.values
            if column is not None:
                donors = data.values[rng.integers(len(data), size=len(rows))]
                values = values.with_column(column, donors)
            said = predictor.assess(replace(rows, values=values), None, Policy(), own)
            found.append(said.losses)
        return np.concatenate(found)

    plain = losses(None, 0)
    repeats = range(int(np.clip(most // len(plain), 1, 5)))
    columns = _screened(model)
    shuffled = [np.mean([losses(at, r) for r in repeats], 0) for at in columns.tolist()]
    return columns, plain, np.array(shuffled)


def _screened(model: Model) -> Ints:
    predictor, values = model.predictor, model.predictor.data.values
    if values.width <= _WIDEST:
        return np.arange(values.width)
    surrogate, sizes = surrogate_of(model, predictor.fit.rule), np.zeros(values.width)
    for row in sample(len(values), _SCREENING_ROWS):
        answers = predictor.expected(own := values[row : row + 1])
        sizes += np.abs(surrogate.effects(own, answers.argmax(axis=1), answers.max(axis=1))[0])
    return np.argsort(-sizes, kind="stable")[:_SCREENED_COLUMNS]
