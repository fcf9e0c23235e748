"""Choosing a metric for pairs. The inner folds part the pairs, since to part the rows would lose
most of them. That only ranks the candidates: the hold-out, which scores one, parts the rows."""

import math
from dataclasses import replace

import numpy as np

from engine._compute.arrays import Bools, shuffled
from engine._compute.threads import parallel_map
from engine.model.options import MethodOptions
from engine.model.outcome import Candidate
from engine.rules import Rule
from engine.spaces import EUCLIDEAN, LearnerSpec, Recipe, ScalingName, Space
from engine.tables import Dataset
from engine.tasks.pairs.calibration import Match
from engine.tasks.pairs.target import pair_distances, pairs_of
from engine.training.auto import Choice
from engine.training.auto.plan import MAX_FULL_MATRIX_WIDTH
from engine.training.metric_learning import learn_metric
from engine.training.progress import Progress

_LEARNERS = [
    EUCLIDEAN,
    LearnerSpec("itml", {"max_iter": 10}),
    *(LearnerSpec("ldml", {"regularization": pull}) for pull in (3.0, 30.0, 300.0)),
]
_FOLDS, _ENOUGH_SCORED = 4, 500
_RULE = Rule("1nn", {})


def choose_metric(data: Dataset, options: MethodOptions, progress: Progress) -> Choice:
    is_automatic = options.algorithm == "auto"
    usual: ScalingName = "standard" if is_automatic else "range"
    scaling = usual if options.scaling == "auto" else options.scaling
    recipe = Recipe([options.learner()], scaling, options.pca, options.seed)
    if not (is_automatic and data.target.varies):
        return Choice(recipe, _RULE)
    space = Space.unlearned(recipe, data)
    if len(space.metric.factor) > MAX_FULL_MATRIX_WIDTH:
        return Choice(recipe, _RULE)

    spaces = [replace(space, recipe=replace(recipe, learners=[each])) for each in _LEARNERS]
    selection = parallel_map(lambda each: _cross_validate(each, data, progress.quietly()), spaces)
    best = int(np.argmin([candidate.score for candidate in selection]))
    selection[best] = replace(selection[best], chosen=True)
    return Choice(spaces[best].recipe, _RULE, selection=selection)


def _cross_validate(space: Space, data: Dataset, progress: Progress) -> Candidate:
    """On as many of the folds as it takes to score enough pairs."""
    pairs, recipe = pairs_of(data), space.recipe

    def with_only(kept: Bools) -> Dataset:
        return replace(data, target=replace(pairs, ends=pairs.ends[kept], same=pairs.same[kept]))

    folds = shuffled(len(pairs.same), recipe.seed) % _FOLDS
    used = min(_FOLDS, math.ceil(_ENOUGH_SCORED * _FOLDS / len(folds)))
    distances = np.zeros(len(folds))
    for fold in range(used):
        learned = learn_metric(space, with_only(folds != fold), progress)
        distances[folds == fold] = pair_distances(learned, with_only(folds == fold))
    distances, same = distances[folds < used], pairs.same[folds < used]
    misses = np.abs(Match.fit(distances, same).probabilities(distances) - same)
    return Candidate(
        algorithm=recipe.algorithm,
        params=recipe.params,
        scaling=recipe.scaling,
        classifier=_RULE.classifier,
        classifier_params=_RULE.params,
        score=float(np.mean(misses**2)),
        error=float(np.mean(misses > 0.5)),
    )
