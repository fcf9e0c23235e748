"""Scores on rows that the caller labelled."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from engine.errors import InvalidData
from engine.inference.overrides import Overrides
from engine.model import Model
from engine.reports.own_rows import seen
from engine.tables import Dataset, LabelOptions
from engine.task import Evaluation
from engine.training.leaks import with_leak


class EvaluateOptions(Overrides, LabelOptions):
    delta: float = Field(0.05, gt=0, lt=1)
    """The chance that `upper` is wrong."""
    at: Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] | None = None
    """For `precision_at`: how many of the rows, or what share of them."""


def evaluate(model: Model, data: Dataset, options: EvaluateOptions) -> Evaluation:
    if options.at is not None:
        model.task.require("at")
    is_seen = seen(data, model.rows())
    if is_seen.all():
        raise InvalidData(
            "The model holds all of these rows, so a score on them would say nothing of new ones. "
            "Send rows that it has not seen, or read its `evaluation`, from held-out rows."
        )
    scores: Any = model.task.evaluate(model, data.take(np.flatnonzero(~is_seen)), options)
    if leak := model.outcome.leak:
        scores = with_leak(scores, leak, data)
    verdict, count = scores.verdict, int(is_seen.sum())
    if count:
        verdict += f" Rows that the model holds were left out: {count:,}."
    return replace(scores, verdict=verdict, seen_rows=count)
