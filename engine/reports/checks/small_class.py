"""Classes with too few rows to be scored, or with none that vote."""

from collections.abc import Iterator

from engine.model import Model
from engine.notices import Remedy
from engine.tables import Notice, listed


def check(model: Model) -> Iterator[Notice]:
    options, classes = model.options, model.outcome.data.classes
    asked = vars(options), options.classifier_params, options.params
    few = max(3, *(given.get("k") or 0 for given in asked))
    if small := [f"{each.label!r} ({each.rows})" for each in classes if each.rows <= few]:
        detail = f"These classes have few rows, so their scores say little: {listed(small)}."
        yield Notice("small_class", detail)
    voters = zip(model.classes, model.predictor.data.target.sizes, strict=True)
    if unseen := [repr(label) for label, rows in voters if not rows]:
        finding = (
            "All the rows of these classes are held out, so they are never predicted: "
            f"{listed(unseen)}."
        )
        remedy = Remedy("To let them vote", "refit", value=True)
        yield Notice.of("unseen_class", finding, remedies=[remedy])
