"""Scores on rows that the caller labelled."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from engine._compute.memo import remembered
from engine.errors import InvalidOption
from engine.inference.overrides import Overrides, calibrated, policy_under, rule_under
from engine.model import Model, Predictor
from engine.model.assessment import Assessment
from engine.model.evaluation import Evaluation
from engine.model.holdout import clopper_pearson, independent_rows
from engine.model.regression_evaluation import RegressionEvaluation
from engine.options import Limits
from engine.tables import Classes, Dataset, LabelOptions, Notice


class EvaluateOptions(Overrides, LabelOptions):
    delta: float = Field(0.05, gt=0, lt=1)
    """The chance that `upper` is wrong."""
    at: Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] | None = None
    """For `precision_at`: how many of the rows, or what share of them."""


@dataclass(frozen=True, kw_only=True)
class Scores(Evaluation):
    """`upper` is the exact binomial bound on the error. A label that the model has never seen
    counts as an error, and joins `classes`. Every figure is of the share of the rows that were
    `answered`. `precision_at` is the share of `positive` among the `at` rows likeliest to be so."""

    upper: float
    log_loss: float = field()
    answered: float
    precision_at: float | None
    warnings: list[Notice]


@dataclass(frozen=True)
class RegressionScores(RegressionEvaluation):
    warnings: list[Notice]


def evaluate(
    model: Model, data: Dataset, options: EvaluateOptions, limits: Limits
) -> Scores | RegressionScores:
    served, classes, policy = model.predictor, data.target.labels, policy_under(model, options)
    limits.enforce("max_answer_values", len(classes) ** 2)  # the confusion matrix
    everything = served.assess(data, calibrated(model, rule_under(model, options)), policy)
    if data.target.is_number:
        if options.at is not None:
            model.needs_classes("`at`", option="at")
        scores = RegressionEvaluation.of(everything, float(model.target.truth.mean()))
        return RegressionScores(**vars(scores), warnings=data.warnings)
    answered = everything.confidence >= (options.min_probability or 0)
    if not answered.any():
        raise InvalidOption(
            "No row reaches `min_probability`, so there is nothing to score.",
            option="min_probability",
        )
    said, data = everything.among(answered), data.take(np.flatnonzero(answered))
    baseline = served.baseline(data.values, _baseline_index(served))
    named = len(model.classes) == 2 or {options.positive, model.options.positive} != {None}
    trained = Classes(classes, model.target.codes)
    wrong = said.wrong[independent_rows(data.groups)]
    return Scores(
        **vars(Evaluation.of(said, baseline, trained, policy.positive if named else None)),
        upper=clopper_pearson(int(wrong.sum()), len(wrong), options.delta),
        answered=float(answered.mean()),
        precision_at=options.at and _precision_at(everything, policy.positive, options.at),
        warnings=data.warnings,
    )


def _precision_at(said: Assessment, positive: int, at: float) -> float:
    """Rows that tie for the last places share them."""
    found, probabilities = said.against_the_rest(positive)
    count = int(np.clip(round(at * (len(found) if at < 1 else said.sampled.mean())), 1, len(found)))
    last = np.sort(probabilities)[-count]
    above, tied = found[probabilities > last], found[probabilities == last]
    return float((above.sum() + (count - len(above)) * tied.mean()) / count)


_baseline_index = remembered(Predictor.baseline_index)
