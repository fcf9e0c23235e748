"""What a user should be warned of in a model. A line in `CHECKS` adds a check."""

from dataclasses import replace

from engine.model import Model
from engine.reports.checks import no_holdout, sampling, small_class, stopped_early

CHECKS = [small_class.check, stopped_early.check, sampling.check, no_holdout.check]


def with_warnings(model: Model) -> Model:
    """The model with the warnings of every check."""
    warnings = [*model.outcome.warnings, *(each for check in CHECKS for each in check(model))]
    return replace(model, outcome=replace(model.outcome, warnings=warnings))
