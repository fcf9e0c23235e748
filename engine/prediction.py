"""Predictions, with the evidence for them."""

from typing import Any

from engine.arrays import Floats
from engine.classifiers import NeighborClassifier, RBWNNClassifier
from engine.classifiers.base import Vote, favour
from engine.errors import InvalidOption
from engine.limits import Limits
from engine.model import Model
from engine.options import PredictOptions


def predict(
    model: Model, values: Floats, options: PredictOptions, limits: Limits
) -> dict[str, Any]:
    """One entry per row under `predictions` and under each key of `options.include`."""
    rule, reference, include = model.rule_under(options), model.reference, options.include
    if "weights" in include and not isinstance(rule, RBWNNClassifier):
        raise InvalidOption("`include` has `weights`, which only the `classifier` `rbwnn` gives.")
    limits.enforce("max_answer_values", len(values) * _values_per_row(model, rule, options))

    points, classes = model.space.embed(values), model.data.classes
    answer: dict[str, list[Any]] = {key: [] for key in ("predictions", *include)}
    for at in rule.batches(reference, len(points)):
        vote = rule.vote(reference, points[at])
        scores = vote.scores(reference)
        winners = vote.winners(reference, scores)
        answer["predictions"] += [classes[winner] for winner in winners.tolist()]
        if "probabilities" in include:
            answer["probabilities"] += list(favour(scores, winners))
        if "neighbors" in include:
            answer["neighbors"] += _neighbors(model, vote)
        if "margins" in include:
            answer["margins"] += reference.index.margins(points[at], winners).tolist()
        if "weights" in include and vote.axis_weights is not None:
            answer["weights"] += list(vote.axis_weights)
    return {**answer, "classes": classes} if "probabilities" in include else answer


def _values_per_row(model: Model, rule: NeighborClassifier, options: PredictOptions) -> int:
    sizes = {
        "probabilities": len(model.data.classes),
        "neighbors": 5 * rule.voters(len(model.data)),
        "weights": len(model.space.metric.factor),
    }
    return 1 + sum(sizes.get(key, 1) for key in options.include)


def _neighbors(model: Model, vote: Vote) -> list[list[dict[str, Any]]]:
    data = model.data
    columns = data.numbers[vote.rows], data.labels[vote.rows], vote.distances, vote.weights
    return [
        [
            {"row": row, "id": None, "label": data.classes[code], "distance": far, "weight": say}
            for row, code, far, say in zip(*(column.tolist() for column in query), strict=True)
        ]
        for query in zip(*columns, strict=True)
    ]
