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
from engine.spaces import Space
from engine.spaces.space import MOST_LEARNED
from engine.splits import Split, Splitter
from engine.tables import Dataset
from engine.training.auto import Choice
from engine.training.metric_learning import learn_metric
from engine.training.progress import Progress
from engine.training.trend_fitting import TrendFit, TrendFitter
from engine.training.trend_space import trend_space


def fit_choice(
    choice: Choice,
    data: Dataset,
    options: MethodOptions,
    splitter: Splitter,
    progress: Progress,
    *,
    with_folds: bool,
) -> Fit:
    """Its rule is not yet calibrated. That needs the folds, whose spaces did not see their rows."""
    recipe, trend, ran_out_of_time = choice.recipe, choice.trend, False
    if choice.needs_trend and (trend is None or len(trend.data) < len(data)):
        rows, part = data.take(sample(len(data), MOST_LEARNED, recipe.seed)), progress.part(0, 0.8)
        splits = splitter.folds(rows, splitter.inner_folds, recipe.seed)
        trend = TrendFitter(rows, splitter, splits, fast=choice.fast).fit(part)
        progress, ran_out_of_time = progress.part(0.8, 1), part.overdue

    if recipe.is_shaped_by_trend:
        assert trend is not None
        unlearned, fold_fits = trend_space(recipe, trend), _trend_folds(choice, trend, splitter)
    else:  # a metric from each half of the rows judges the other half
        unlearned = Space.unlearned(recipe, data)
        needs_halves = with_folds and (recipe.learns or splitter.is_forward)
        halves = splitter.folds(data, 2, recipe.seed) if needs_halves else []
        fold_fits = [partial(_fold, unlearned, data, splitter, half) for half in halves]
    fits: list[Callable[[], Any]] = [partial(learn_metric, unlearned, data, progress)]
    if with_folds and len(fold_fits) > 1:
        fits += [partial(fit, progress.quietly()) for fit in fold_fits]
    space, *folds = parallel_map(lambda fit: fit(), fits) if len(fits) > 1 else [fits[0]()]

    if with_folds:  # the rows that are in no fold did not shape the unlearned space
        in_folds = np.concatenate([data.numbers[:0], *(fold.numbers for fold in folds)])
        if len(in_folds) < len(data):
            # In forward folds they are the earliest, on which nothing could have voted.
            voters = in_folds[:0] if splitter.is_forward and folds else None
            folds.append(Fold(unlearned, np.setdiff1d(data.numbers, in_folds), voters))
    return Fit(
        space=replace(space, stopped="time_budget") if ran_out_of_time else space,
        rule=choice.rule,
        class_weights=options.weights(data),
        folds=folds,
        trend=trend.trend if trend and choice.rule.trend_share else None,
    )


def _trend_folds(
    choice: Choice, trend: TrendFit, splitter: Splitter
) -> list[Callable[[Progress], Fold]]:
    def fit(number: int, progress: Progress) -> Fold:
        unlearned = trend_space(choice.recipe, trend, number)
        return _fold(unlearned, trend.data, splitter, trend.splits[number], progress)

    return [partial(fit, number) for number in range(len(trend.splits))]


def _fold(
    unlearned: Space, data: Dataset, splitter: Splitter, split: Split, progress: Progress
) -> Fold:
    try:
        metric = learn_metric(unlearned, data, progress, split.kept).metric
    except InvalidOption:  # none of the caller's own triplets lies within this half
        metric = unlearned.metric
    voters = data.numbers[split.kept] if splitter.is_forward else None
    return Fold(unlearned.under(metric), data.numbers[split.held], voters)
