"""What a user should be warned of. These checks run for every task, and each task adds its own."""

from dataclasses import replace

from engine.model import Model
from engine.notices import on_lines
from engine.reports.checks import likely_id, no_holdout, no_skill, sampling, stopped_early
from engine.tables import Dataset, Notice, TableOptions

TABLE_CHECKS = [likely_id]  # these need no training, so a preview has them too
MODEL_CHECKS = [no_skill, stopped_early, sampling, no_holdout]


def table_warnings(data: Dataset, options: TableOptions) -> list[Notice]:
    shared = [each for kind in TABLE_CHECKS for each in kind.check(data, options)]
    return on_lines([*data.task.check_table(data, options), *shared], data.line_of)


def with_warnings(model: Model) -> Model:
    """With the warnings of every check. A revision is kept quick, and skips the table's."""
    warnings = [*model.outcome.warnings]
    if not model.holdout.revised:
        warnings += table_warnings(model.rows(), model.options)
    warnings += [each for kind in MODEL_CHECKS for each in kind.check(model)]
    warnings += on_lines(model.task.check_model(model), model.served.line_of)
    return replace(model, outcome=replace(model.outcome, warnings=warnings))
