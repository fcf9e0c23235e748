"""Scores on rows that the caller labelled."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from engine.inference.overrides import calibrated, rule_under
from engine.model import Model, Predictor
from engine.model.evaluation import Evaluation
from engine.model.holdout import clopper_pearson, independent_rows
from engine.model.memo import remembered
from engine.model.options import RuleOptions
from engine.options import Limits
from engine.tables import Dataset, LabelOptions, Notice


class EvaluateOptions(RuleOptions, LabelOptions):
    delta: float = Field(0.05, gt=0, lt=1)
    """The chance that `upper` is wrong."""


@dataclass(frozen=True)
class Scores(Evaluation):
    """`upper` is the exact binomial bound on the error. A label that the model has never seen
    counts as an error, and joins `classes`."""

    upper: float
    log_loss: float
    warnings: list[Notice]


def evaluate(model: Model, data: Dataset, options: EvaluateOptions, limits: Limits) -> Scores:
    served, truth, classes = model.predictor, data.target.codes, data.target.labels
    limits.enforce("max_answer_values", len(classes) ** 2)  # the confusion matrix
    predicted, chances = served.assess(data, calibrated(model, rule_under(model, options)))
    baseline = served.baseline(data.values, _baseline_index(served))
    wrong = (predicted != truth)[independent_rows(data.groups)]
    return Scores(
        **vars(Evaluation.of(truth, predicted, baseline, classes)),
        upper=clopper_pearson(int(wrong.sum()), len(wrong), options.delta),
        log_loss=float(-np.log(chances.clip(min=1e-15)).mean()),
        warnings=data.warnings,
    )


_baseline_index = remembered(Predictor.baseline_index)
