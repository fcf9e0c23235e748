"""A rule or a policy that the caller chooses when predicting, in place of the model's own."""

from typing import Annotated

from pydantic import Field

from engine._compute.memo import remembered
from engine.errors import InvalidOption
from engine.model import Model, Predictor
from engine.model.assessment import Assessment
from engine.model.options import CostOptions, RuleOptions
from engine.notices import Remedy
from engine.rules import Rule
from engine.rules.policy import Policy
from engine.tables import Dataset


class Overrides(CostOptions, RuleOptions):
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """Predict `positive` exactly where its probability is at least this."""
    min_probability: Annotated[float, Field(ge=0, le=1)] | None = None
    """Predict null for a row whose predicted class is less probable than this."""


def positive_under(model: Model, options: CostOptions) -> int:
    return (model.options if options.positive is None else options).positive_code(model.all_rows)


def named_positive(model: Model, options: CostOptions) -> int | None:
    """None unless there are two classes, or someone has named one."""
    is_named = options.positive is not None or model.options.positive is not None
    return positive_under(model, options) if is_named or len(model.classes) == 2 else None


def policy_under(model: Model, options: Overrides) -> Policy:
    for name in ("threshold", "min_probability"):
        if getattr(options, name) is not None:
            model.task.require(name)
    weights = model.predictor.fit.class_weights
    if options.class_weight is not None:
        weights = options.weights(model.all_rows)
    return Policy(weights, positive_under(model, options), options.threshold)


def rule_under(model: Model, options: RuleOptions) -> Rule:
    """Its own rule, or the one that these options make of it, not yet calibrated."""
    own = model.predictor.fit.rule
    name = own.classifier if options.classifier in (None, "auto") else str(options.classifier)
    if name == own.classifier and options.k is None and not options.classifier_params:
        return own
    voter = options.rule(name, own.params if name == own.classifier else None)
    voter.check_task(model.task)
    voter.check_fits(len(model.predictor.data))
    return Rule(name, voter.settings(), trend_share=own.trend_share * (name == own.classifier))


def calibrated(model: Model, rule: Rule, trial: int | None = None) -> Rule:
    """The rule with probabilities fitted for the served predictor, or for a trial's."""
    predictor = model.predictor if trial is None else model.scored[trial]
    if rule is model.predictor.fit.rule:
        return predictor.fit.rule
    # A refitted model keeps no folds of its own, and borrows those of its trial.
    return _calibrated(predictor if predictor.fit.folds else [*model.scored, predictor][0], rule)


def assess_under(model: Model, data: Dataset, options: Overrides) -> Assessment:
    rule = calibrated(model, rule_under(model, options))
    return model.predictor.assess(data, rule, policy_under(model, options))


@remembered
def held_out(model: Model, rule: Rule) -> Assessment:
    """What the rule says of the rows that scored the model, each without its help."""
    if not model.holdout.trials:
        raise InvalidOption(
            "This needs held-out rows, and the model has none.",
            option="holdout",
            remedies=[Remedy("When you train it again", name) for name in ("holdout", "cv")],
        )
    trials = enumerate(zip(model.scored, model.holdout.trials, strict=True))
    return model.task.assessment.join(
        [scored.assess(trial.scored, calibrated(model, rule, at)) for at, (scored, trial) in trials]
    )


_calibrated = remembered(Predictor.calibrated)
