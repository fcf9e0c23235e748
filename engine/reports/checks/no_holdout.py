"""A hold-out that was asked for, and could not be had."""

from collections.abc import Iterator

from engine.model import Model
from engine.notices import Remedy
from engine.tables import Notice


def check(model: Model) -> Iterator[Notice]:
    holdout = model.holdout
    if model.outcome.evaluation or holdout.revised or not model.options.holdout:
        return
    if holdout.trials:
        finding = "Too few pairs had both their rows held out to score the model."
        yield Notice.of("no_holdout", finding, remedies=[Remedy("To hold out more", "holdout")])
    elif holdout.largest_group > 1:
        yield Notice("no_holdout", "The groups drawn for the hold-out would have left one class.")
