"""From what was chosen to a space and a trend, learned from given rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from engine._compute.arrays import sample
from engine._compute.threads import parallel_map
from engine.errors import InvalidOption
from engine.model.options import MethodOptions
from engine.model.predictor import Fit, Fold
from engine.rules import Rule
from engine.spaces import Space
from engine.spaces.space import MOST_LEARNED
from engine.tables import Dataset
from engine.training.auto import Choice
from engine.training.learned_space import learned_space
from engine.training.metric_learning import learned
from engine.training.progress import Progress
from engine.training.splits import Split, folds
from engine.training.trend_learning import FOLDS, Study


def fitted(
    choice: Choice, data: Dataset, options: MethodOptions, progress: Progress, *, with_folds: bool
) -> Fit:
    """Its rule is not yet calibrated. That needs the folds, whose spaces did not see their rows."""
    recipe, study, cut_short = choice.recipe, choice.study, False
    if not (choice.trend_share or recipe.scaling == "learned"):
        study = None
    elif study is None or len(study.data) < len(data):
        some, share = data.take(sample(len(data), MOST_LEARNED, recipe.seed)), progress.part(0, 0.8)
        study = Study.of(some, folds(some, FOLDS, recipe.seed), share)
        progress, cut_short = progress.part(0.8, 1), share.overdue

    if study is not None and recipe.scaling == "learned":
        blank, rows = learned_space(recipe, study), study.data
        numbered = enumerate(study.splits if with_folds else [])
        parts = [(learned_space(recipe, study, at), split) for at, split in numbered]
    else:  # a metric from each half of the rows judges the other half
        blank, rows = Space.unlearned(recipe, data), data
        halves = folds(data, 2, options.seed) if with_folds and recipe.learns else []
        parts = [(blank, half) for half in halves]
    fits: list[Callable[[], Any]] = [partial(learned, blank, data, progress)]
    fits += [partial(_fold, *part, rows, progress.quietly()) for part in parts if len(parts) > 1]
    space, *unseen = parallel_map(lambda fit: fit(), fits) if fits[1:] else [fits[0]()]
    if with_folds and (len(rows) < len(data) or not unseen):  # rows that `blank` never saw
        rest = np.setdiff1d(data.numbers, rows.numbers) if unseen else data.numbers
        unseen.append(Fold(blank, rest))

    rule = Rule(choice.classifier, choice.rule.settings(), trend_share=choice.trend_share)
    space = replace(space, stopped="time_budget") if cut_short else space
    trend = study.trend if study and choice.trend_share else None
    return Fit(space, rule, options.weights(data.target), unseen, trend)


def _fold(blank: Space, split: Split, data: Dataset, progress: Progress) -> Fold:
    try:
        metric = learned(blank, data, progress, split[0]).metric
    except InvalidOption:  # none of the caller's own triplets lies within this half
        metric = blank.metric
    return Fold(blank.under(metric), data.numbers[split[1]])
