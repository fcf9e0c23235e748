"""Work that was done on a sample of the rows."""

from collections.abc import Iterator

from engine.model import Model
from engine.model.measurements import margins_among
from engine.spaces.space import MOST_LEARNED
from engine.tables import Notice


def check(model: Model) -> Iterator[Notice]:
    rows, recipe, scores = len(model.predictor.data), model.space.recipe, model.outcome.evaluation
    if recipe.learns and recipe.samples(rows) and not model.holdout.revised:
        detail = f"The metric was learned from a sample of {MOST_LEARNED:,} rows. All rows vote."
        yield Notice("sampled_learning", detail)
    count, waiting = margins_among(rows), 0 if model.unmeasured is None else len(model.unmeasured)
    if (count := len(model.measured.margins.rows) + waiting if model.measured else count) < rows:
        detail = f"Margins are measured on a sample of {count:,} rows, to bound their time."
        yield Notice("sampled_margins", detail)
    trials = model.holdout.trials
    if scores and 0 < (scored := sum(len(t.wrong) for t in trials)) < sum(
        len(t.held) for t in trials
    ):
        detail = f"A sample of {scored:,} held-out rows was scored, to bound the job's time."
        yield Notice("sampled_evaluation", detail)
