"""A model that is not clearly better than guessing."""

from collections.abc import Iterator

from engine.model import Model
from engine.notices import Remedy
from engine.reports.checks.advice import if_label_was_guessed
from engine.tables import Notice


def check(model: Model) -> Iterator[Notice]:
    if (scores := model.outcome.evaluation) and not scores.beats_guessing:
        finding = (
            "On the held-out rows the model is not clearly better than guessing. "
            "Add rows, or columns that bear on the label."
        )
        remedies = [
            Remedy("To score every row of a small table", "cv"),
            *if_label_was_guessed(model.predictor.data, model.options),
        ]
        yield Notice.of("no_skill", finding, remedies=remedies)
