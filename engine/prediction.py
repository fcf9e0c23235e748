"""Predictions, with the evidence for them, and scores on rows that the caller labelled."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.analysis import conformal
from engine.analysis.bounds import clopper_pearson
from engine.analysis.evaluation import Evaluation
from engine.errors import InvalidOption
from engine.limits import Limits
from engine.model import Model
from engine.options import EvaluateOptions, PredictOptions
from engine.predictor import Decision, Rule
from engine.splits import one_per_group
from engine.tables import Dataset, Notice, Rows

_NEIGHBOR_VALUES = 25  # the numbers that would take as much memory as one neighbour


def predict(model: Model, rows: Rows, options: PredictOptions, limits: Limits) -> dict[str, Any]:
    """One entry per row under `predictions` and under each key of `options.include`."""
    rule, include, classes = model.rule_under(options), options.include, model.data.classes
    _check(model, rule, options)
    values, warnings = rows.values, list(rows.warnings)
    limits.enforce("max_answer_values", len(values) * _values_per_row(model, rule, options))
    graded = bool({"probabilities", "sets"} & {*include}) or options.min_probability is not None
    if graded or model.fit.class_weights is not None:
        rule = model.trust.calibrated(rule)

    answer: dict[str, Any] = {key: [] for key in ("predictions", *include)}
    points, abstains = model.fit.space.embed(values), np.zeros(len(values), bool)
    if "novelty" in include or options.max_novelty is not None:
        novelty = model.trust.novelty(values)
        abstains |= novelty > (1 if options.max_novelty is None else options.max_novelty)
        answer |= {"novelty": novelty.tolist()} if "novelty" in include else {}
    if (most := options.max_novelty) is not None and 1 - 1 / (model.trust.rows + 1) <= most < 1:
        warnings.append(_too_few_rows(model, "max_novelty", 1 - most, "no row can exceed it"))
    least = model.trust.least_probability(rule, options.alpha) if "sets" in include else None

    for decision in model.decide(points, rule, probabilities=graded):
        at, vote, winners, probabilities = decision
        if probabilities is not None:
            own = np.arange(len(winners)), winners
            abstains[at] |= probabilities[own] < (options.min_probability or 0)
            if "probabilities" in include:
                answer["probabilities"] += list(probabilities)
            if "sets" in include:
                answer["sets"] += _sets(model, decision, least or 0)
        decided = np.where(abstains[at], -1, winners).tolist()
        answer["predictions"] += [None if code < 0 else classes[code] for code in decided]
        if "neighbors" in include:
            answer["neighbors"] += _neighbors(model, decision)
        if "margins" in include:
            hits, misses = model.reference.index.sides(points[at], winners)
            answer["margins"] += ((misses.distances - hits.distances) / 2).tolist()  # Zou, Eq. 2
        if "weights" in include and vote.axis_weights is not None:
            answer["weights"] += list(vote.axis_weights)

    if "probabilities" in include:
        answer["classes"] = classes
    if "sets" in include or "novelty" in include:
        answer["guaranteed"] = model.trust.guaranteed
    if "sets" in include and least is None:
        warnings.append(_too_few_rows(model, "alpha", options.alpha, "every set holds every class"))
    return answer | rows._replace(warnings=warnings).remarks()


def _check(model: Model, rule: Rule, options: PredictOptions) -> None:
    if "weights" in options.include and rule.classifier != "rbwnn":
        raise InvalidOption("`include` has `weights`, which only the `classifier` `rbwnn` gives.")
    asked: list[str] = [key for key in ("sets", "novelty") if key in options.include]
    asked += ["max_novelty"] * (options.max_novelty is not None)
    if asked and not model.trials:
        raise InvalidOption(
            f"`{asked[0]}` needs held-out rows, and this model has none. Train it with `holdout` "
            "above 0, or with `cv`."
        )


def _values_per_row(model: Model, rule: Rule, options: PredictOptions) -> int:
    sizes = {
        "probabilities": len(model.data.classes),
        "sets": len(model.data.classes),
        "neighbors": _NEIGHBOR_VALUES * rule.voter.size("k", len(model.data)),
        "weights": len(model.fit.space.metric.factor),
    }
    return 1 + sum(sizes.get(key, 1) for key in options.include)


def _sets(model: Model, decision: Decision, least: float) -> list[list[Any]]:
    assert decision.probabilities is not None
    members = decision.probabilities >= least
    members[np.arange(len(members)), decision.winners] = True
    return [model.data.class_array[row].tolist() for row in members]


def _too_few_rows(model: Model, option: str, level: float, effect: str) -> Notice:
    return Notice(
        "too_few_holdout_rows",
        f"This `{option}` needs {conformal.rows_needed(level):,.0f} held-out rows, and the "
        f"model has {model.trust.rows:,}. So {effect}.",
    )


def _neighbors(model: Model, decision: Decision) -> list[list[dict[str, Any]]]:
    data, vote = model.data, decision.vote
    columns = data.numbers[vote.rows], data.labels[vote.rows], vote.distances, vote.weights
    return [
        [
            {
                "row": row,
                "id": data.id_of(row),
                "label": data.classes[code],
                "distance": far,
                "weight": say,
            }
            for row, code, far, say in zip(*(column.tolist() for column in query), strict=True)
        ]
        for query in zip(*columns, strict=True)
    ]


@dataclass(frozen=True)
class Scores(Evaluation):
    """`upper` is the exact binomial bound on the error. A label that the model has never seen
    counts as an error, and joins `classes`."""

    upper: float
    log_loss: float
    warnings: list[Notice]


def evaluate(model: Model, data: Dataset, options: EvaluateOptions, limits: Limits) -> Scores:
    limits.enforce("max_answer_values", len(data.classes) ** 2)  # the confusion matrix
    predicted, chances = model.assess(data, model.trust.calibrated(model.rule_under(options)))
    baseline = model.baseline(data.values, model.kept_baseline)
    scores = Evaluation.of(data.labels, predicted, baseline, data.classes)
    wrong = (predicted != data.labels)[one_per_group(data.groups)]
    return Scores(
        **vars(scores),
        upper=clopper_pearson(int(wrong.sum()), len(wrong), options.delta),
        log_loss=float(-np.log(chances.clip(min=1e-15)).mean()),
        warnings=data.warnings,
    )
