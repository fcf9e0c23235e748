"""Scores on rows that the caller labelled."""

from typing import Annotated

from pydantic import Field

from engine.inference.overrides import Overrides
from engine.model import Model
from engine.tables import Dataset, LabelOptions
from engine.task import Evaluation


class EvaluateOptions(Overrides, LabelOptions):
    delta: float = Field(0.05, gt=0, lt=1)
    """The chance that `upper` is wrong."""
    at: Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] | None = None
    """For `precision_at`: how many of the rows, or what share of them."""


def evaluate(model: Model, data: Dataset, options: EvaluateOptions) -> Evaluation:
    if options.at is not None:
        model.task.require("at")
    return model.task.evaluate(model, data, options)
