"""Scores on rows that the caller labelled."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from engine.errors import InvalidData
from engine.inference.overrides import Overrides, assess_under, named_positive
from engine.model import Model
from engine.reports.own_rows import seen
from engine.reports.segments import Segmentation
from engine.tables import ColumnName, Dataset, LabelOptions
from engine.task import Evaluation
from engine.training.leaks import with_leak


class EvaluateOptions(Overrides, LabelOptions):
    delta: float = Field(0.05, gt=0, lt=1)
    """The chance that `upper` is wrong."""
    at: Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] | None = None
    """For `precision_at`: how many of the rows, or what share of them."""
    by: ColumnName | None = None
    """A column, for each of whose values or ranges `segments` gives the scores."""


def evaluate(
    model: Model, data: Dataset, options: EvaluateOptions, by: Segmentation | None = None
) -> Evaluation:
    if options.at is not None:
        model.task.require("at")
    is_seen = seen(data, model.rows())
    if is_seen.all():
        raise InvalidData(
            "The model holds all of these rows, so a score on them would say nothing of new ones. "
            "Send rows that it has not seen, or read its `evaluation`, from held-out rows."
        )
    unseen = data.take(np.flatnonzero(~is_seen))
    said = assess_under(model, unseen, options)
    scores: Any = model.task.evaluate(model, unseen, said, options)
    if by is not None:
        answered = np.flatnonzero(said.reaching(options.min_probability))
        rows, positive = unseen.take(answered), named_positive(model, options)
        found = by.scores(model.task, rows.numbers, rows.y, said.predicted[answered], positive)
        scores = replace(scores, segments=found)
    if leak := model.outcome.leak:
        scores = with_leak(scores, leak, data)
    verdict, count = scores.verdict, int(is_seen.sum())
    if count:
        verdict += f" Rows that the model holds were left out: {count:,}."
    return replace(scores, verdict=verdict, seen_rows=count)
