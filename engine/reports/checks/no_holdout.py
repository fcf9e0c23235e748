"""A hold-out that was asked for, and could not be had."""

from collections.abc import Iterator

from engine.model import Model
from engine.tables import Notice


def check(model: Model) -> Iterator[Notice]:
    holdout = model.holdout
    if (
        model.options.holdout
        and holdout.largest_group > 1
        and not (holdout.trials or holdout.revised)
    ):
        yield Notice("no_holdout", "The groups drawn for the hold-out would have left one class.")
