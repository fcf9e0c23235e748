"""A hold-out that was asked for, and could not be had."""

from collections.abc import Iterator

from engine.model import Model
from engine.tables import Notice


def check(model: Model) -> Iterator[Notice]:
    holdout = model.holdout
    if model.outcome.evaluation or holdout.revised or not model.options.holdout:
        return
    if holdout.trials:
        detail = "Too few pairs had both their rows held out to score the model. Raise `holdout`."
        yield Notice("no_holdout", detail)
    elif holdout.largest_group > 1:
        yield Notice("no_holdout", "The groups drawn for the hold-out would have left one class.")
