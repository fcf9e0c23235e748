"""What a model predicted for the rows that scored it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from engine._compute.arrays import sample
from engine.inference.overrides import held_out
from engine.model import Model
from engine.options import Options
from engine.tables import Label, cell_of


class HeldOutOptions(Options):
    limit: int = Field(2000, ge=1, le=100_000)
    """The most rows to give. Of more, they are a random sample."""


@dataclass(frozen=True)
class HeldOutRow:
    """`time` is its cell in the time column, where the model has one."""

    row: int
    id: Label | None
    label: Label
    prediction: Label
    line: int | None = None
    time: Label | None = None


@dataclass(frozen=True)
class HeldOutRows:
    """Each was predicted without its own help. `rows` is how many there are in all."""

    rows: int
    predictions: list[HeldOutRow]

    @classmethod
    def of(cls, model: Model, limit: int) -> Self:
        model.task.require("predictions", "A prediction")
        said, data = held_out(model, model.predictor.fit.rule), model.predictor.data
        scored = [trial.scored for trial in model.holdout.trials]
        numbers = np.concatenate([each.numbers for each in scored])
        shown = np.argsort(numbers)[sample(len(numbers), limit)]
        rows = numbers[shown].tolist()
        labels = (data.y.named(each[shown]) for each in (said.truth, said.predicted))
        times: list[Label | None] = [None] * len(rows)
        if (at := data.schema.time_place) is not None:
            moments = np.concatenate([each.values.dense[:, at] for each in scored])[shown].tolist()
            times = [cell_of(data.schema.features[at], moment) for moment in moments]
        columns = rows, map(data.id_of, rows), *labels, map(data.line_of, rows), times
        return cls(len(numbers), list(map(HeldOutRow, *columns)))
