"""Work that was done on a sample of the rows."""

from collections.abc import Iterator

from engine.model import Model
from engine.spaces.space import MOST_LEARNED
from engine.tables import Notice


def check(model: Model) -> Iterator[Notice]:
    rows, recipe, scores = len(model.predictor.data), model.space.recipe, model.outcome.evaluation
    if recipe.learns and recipe.samples(rows) and not model.holdout.revised:
        detail = f"The metric was learned from a sample of {MOST_LEARNED:,} rows. All rows vote."
        yield Notice("sampled_learning", detail)
    if (count := len(model.measurements.margins.rows)) < rows:
        detail = f"Margins were measured on a sample of {count:,} rows, to bound the job's time."
        yield Notice("sampled_margins", detail)
    if scores and scores.rows < sum(len(trial.held) for trial in model.holdout.trials):
        detail = f"A sample of {scores.rows:,} held-out rows was scored, since the table is large."
        yield Notice("sampled_evaluation", detail)
