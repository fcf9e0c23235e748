"""What a user should be warned of. A line in `TABLE_CHECKS` or `MODEL_CHECKS` adds a check."""

from dataclasses import replace

from engine.model import Model
from engine.reports.checks import (
    duplicate_rows,
    leak,
    likely_id,
    never_predicted,
    no_holdout,
    no_skill,
    numeric_label,
    sampling,
    similar_labels,
    small_class,
    stopped_early,
)
from engine.tables import Dataset, Notice, TableOptions

# These need no training, so a preview has them too.
TABLE_CHECKS = [leak, duplicate_rows, likely_id, similar_labels, numeric_label]
MODEL_CHECKS = [no_skill, never_predicted, small_class, stopped_early, sampling, no_holdout]


def table_warnings(data: Dataset, options: TableOptions) -> list[Notice]:
    return [each for kind in TABLE_CHECKS for each in kind.check(data, options)]


def with_warnings(model: Model) -> Model:
    """With the warnings of every check. A revision is kept quick, and skips the table's."""
    warnings = [*model.outcome.warnings]
    if not model.holdout.revised:
        warnings += table_warnings(model.rows(), model.options)
    warnings += [each for kind in MODEL_CHECKS for each in kind.check(model)]
    return replace(model, outcome=replace(model.outcome, warnings=warnings))
