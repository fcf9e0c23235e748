"""What a model predicted for the rows that scored it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from engine._compute.arrays import sample
from engine.inference.overrides import held_out
from engine.model import Model
from engine.options import Options
from engine.tables import Label


class HeldOutOptions(Options):
    limit: int = Field(2000, ge=1, le=100_000)
    """The most rows to give. Of more, they are a random sample."""


@dataclass(frozen=True)
class HeldOutRow:
    row: int
    id: Label | None
    label: Label
    prediction: Label


@dataclass(frozen=True)
class HeldOutRows:
    """Each was predicted without its own help. `rows` is how many there are in all."""

    rows: int
    predictions: list[HeldOutRow]

    @classmethod
    def of(cls, model: Model, limit: int) -> Self:
        model.task.require("predictions", "A prediction")
        said, data = held_out(model, model.predictor.fit.rule), model.predictor.data
        numbers = np.concatenate([trial.scored.numbers for trial in model.holdout.trials])
        shown = np.argsort(numbers)[sample(len(numbers), limit)]
        rows = numbers[shown].tolist()
        labels = (data.y.named(each[shown]) for each in (said.truth, said.predicted))
        return cls(len(numbers), list(map(HeldOutRow, rows, map(data.id_of, rows), *labels)))
