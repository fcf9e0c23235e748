"""Training rows and a method to a predictor. No other rows play any part."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from engine import auto
from engine.arrays import Floats, release_freed
from engine.errors import InvalidOption
from engine.learners import LEARNERS
from engine.options import MethodOptions
from engine.parallel import side_by_side
from engine.predictor import Fit, Fold, Predictor, Rule, calibrate
from engine.progress import Progress
from engine.space import EUCLIDEAN, Space
from engine.splits import Split, folds
from engine.tables import Dataset, Encoder
from engine.tables.labels import find_labels


def check_method(data: Dataset, options: MethodOptions, hint: str = "") -> None:
    """Refuse a method that these training rows cannot honour."""
    rows, width = len(data), len(Encoder.fit(data).sources)
    for rule in options.rules().values():
        rule.check_fits(rows, hint)
    if options.pca is not None and options.pca > min(width, rows):
        raise InvalidOption(
            f"`pca` is {options.pca}, but there are {width} features and {rows} training rows. "
            f"The largest `pca` is {min(width, rows)}."
        )
    if options.algorithm != "auto":
        learner = LEARNERS[options.algorithm](**options.learner_params())
        learner.check_fits(data.rows_sent, options.pca or width)
        learner.params_for(data.numbers)
    class_weights(data, options)


def time_budget(data: Dataset, options: MethodOptions, fits: int = 1) -> float | None:
    """By default far more than `auto` needs, so that the same request gives the same model."""
    if options.time_budget is not None or "auto" not in (options.algorithm, options.classifier):
        return options.time_budget
    return min(300, fits * (60 + data.values.size / 2000))


def class_weights(data: Dataset, options: MethodOptions) -> Floats | None:
    if options.class_weight is None:
        return None
    if options.class_weight == "balanced":
        sizes = data.class_sizes  # a class that a fold lacks cannot be predicted from it
        return np.divide(len(data) / len(sizes), sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    weights = np.ones(len(data.classes))
    codes = find_labels(list(options.class_weight), data.classes)
    for (label, weight), code in zip(options.class_weight.items(), codes, strict=True):
        if code is None:
            listed = ", ".join(map(repr, data.classes[:10])) + ", …" * (len(data.classes) > 10)
            raise InvalidOption(
                f"`class_weight` names {label[:100]!r}, but the labels are {listed}."
            )
        weights[code] = weight
    if not weights.any():
        raise InvalidOption("Every weight in `class_weight` is 0, so no class could be predicted.")
    return weights


def learn(
    data: Dataset, options: MethodOptions, progress: Progress, *, graded: bool = True
) -> tuple[Predictor, auto.Choice]:
    """Without `graded`, probabilities are fitted only if class weights need them."""
    choice = auto.choose(data, options, progress.part(0, 0.55, "choosing"))
    blank, weights = Space.unlearned(choice.recipe, data), class_weights(data, options)
    # A metric from each half of the rows judges the other half. The Euclidean one judges all.
    halves = folds(data, 2, options.seed) if graded or weights is not None else []
    unseen = [Fold(blank.metric, data.numbers)] if halves else []
    learning = progress.part(0.55, 0.95, "learning")
    if choice.recipe.ingredients == [EUCLIDEAN] or len(halves) < 2:
        space = blank.learned(data, learning)
    else:
        fits: list[Callable[[], Any]] = [partial(blank.learned, data, learning)]
        fits += [partial(_fold, blank, data, half, learning.quietly()) for half in halves]
        space, *unseen = side_by_side(lambda fit: fit(), fits)
    release_freed()
    progress.part(0.95, 1, "calibrating")
    calibration = calibrate(choice.rule, data, space, unseen)
    progress.advance(1)
    rule = Rule(choice.classifier, choice.rule.settings(), calibration)
    return Predictor(data, Fit(space, rule, weights, unseen)), choice


def _fold(blank: Space, data: Dataset, split: Split, progress: Progress) -> Fold:
    try:
        metric = blank.learned(data, progress, split[0]).metric
    except InvalidOption:  # none of the caller's own triplets lies within this half
        metric = blank.metric
    return Fold(metric, data.numbers[split[1]])
