"""A rule that the caller chooses when predicting, in place of the model's own."""

from engine.model import Model, Predictor
from engine.model.memo import remembered
from engine.model.options import RuleOptions
from engine.rules import Rule


def rule_under(model: Model, options: RuleOptions) -> Rule:
    """Its own rule, or the one that these options make of it, not yet calibrated."""
    own = model.predictor.fit.rule
    name = own.classifier if options.classifier in (None, "auto") else str(options.classifier)
    if name == own.classifier and options.k is None and not options.classifier_params:
        return own
    voter = options.rule(name, own.params if name == own.classifier else None)
    voter.check_fits(len(model.predictor.data))
    return Rule(name, voter.settings())


def calibrated(model: Model, rule: Rule, trial: int | None = None) -> Rule:
    """The rule with probabilities fitted for the served predictor, or for a trial's."""
    predictor = model.predictor if trial is None else model.scored[trial]
    if rule is model.predictor.fit.rule:
        return predictor.fit.rule
    # A refitted model keeps no folds of its own, and borrows those of its trial.
    return _calibrated(predictor if predictor.fit.folds else [*model.scored, predictor][0], rule)


_calibrated = remembered(Predictor.calibrated)
