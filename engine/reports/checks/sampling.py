"""Work that was done on a sample of the rows."""

from collections.abc import Iterator

from engine.model import Model
from engine.model.holdout import scored_rows
from engine.spaces.space import MOST_LEARNED
from engine.tables import Notice


def check(model: Model) -> Iterator[Notice]:
    rows, recipe, scores = len(model.predictor.data), model.space.recipe, model.outcome.evaluation
    if recipe.learns and recipe.samples(rows) and not model.holdout.revised:
        detail = f"The metric was learned from a sample of {MOST_LEARNED:,} rows. All rows vote."
        yield Notice("sampled_learning", detail)
    waiting = 0 if model.unmeasured is None else len(model.unmeasured)
    if (count := len(model.measured.margins.rows) + waiting) < rows:
        detail = f"Margins were measured on a sample of {count:,} rows, to bound the job's time."
        yield Notice("sampled_margins", detail)
    held = [trial.held for trial in model.holdout.trials]
    if scores and (scored := sum(len(scored_rows(each)) for each in held)) < sum(map(len, held)):
        detail = f"A sample of {scored:,} held-out rows was scored, since the table is large."
        yield Notice("sampled_evaluation", detail)
