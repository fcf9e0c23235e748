"""Choosing a metric for pairs. The inner folds part the pairs, since to part the rows would lose
most of them. That only ranks the candidates: the hold-out, which scores one, parts the rows."""

from dataclasses import replace

import numpy as np

from engine._compute.threads import parallel_map
from engine.model.options import MethodOptions
from engine.model.outcome import Candidate
from engine.rules.match import Match
from engine.spaces import EUCLIDEAN, LearnerSpec, Recipe, ScalingName, Space
from engine.tables import Dataset, Pairs
from engine.training.metric_learning import learned
from engine.training.progress import Progress

_LEARNERS = [
    EUCLIDEAN,
    LearnerSpec("itml", {"max_iter": 10}),
    *(LearnerSpec("ldml", {"regularization": pull}) for pull in (3.0, 30.0, 300.0)),
]
_WIDEST_FULL_MATRIX = 1024
_FOLDS, _ENOUGH_SCORED = 4, 500


def choose_for_pairs(
    data: Dataset, options: MethodOptions, progress: Progress
) -> tuple[Recipe, list[Candidate]]:
    pairs, automatic = data.target, options.algorithm == "auto"
    assert isinstance(pairs, Pairs)
    usual: ScalingName = "standard" if automatic else "range"
    scaling = usual if options.scaling == "auto" else options.scaling
    first = EUCLIDEAN if automatic else LearnerSpec(options.algorithm, options.learner_params())
    blank = Space.unlearned(Recipe([first], scaling, options.pca, options.seed), data)
    if not automatic or len(blank.metric.factor) > _WIDEST_FULL_MATRIX:
        return blank.recipe, []
    dealt = np.random.default_rng(options.seed).permutation(len(pairs.same)) % _FOLDS
    used = min(_FOLDS, -(-_ENOUGH_SCORED * _FOLDS // max(len(dealt), 1)))

    def tried(learner: LearnerSpec) -> Candidate:
        recipe, distances = replace(blank.recipe, learners=[learner]), np.zeros(len(dealt))
        for held in dealt == np.arange(used)[:, None]:
            kept = replace(
                data, target=replace(pairs, ends=pairs.ends[~held], same=pairs.same[~held])
            )
            space = learned(replace(blank, recipe=recipe), kept, progress.quietly())
            first, second = (data.values[rows] for rows in pairs.ends[held].T)
            distances[held] = space.apart(first, second)
        distances, same = distances[dealt < used], pairs.same[dealt < used]
        misses = np.abs(Match.fit(distances, same).probabilities(distances) - same)
        figures = float(np.mean(misses**2)), float(np.mean(misses > 0.5))
        return Candidate(recipe.algorithm, recipe.params, scaling, "1nn", {}, *figures)

    selection = parallel_map(tried, _LEARNERS if pairs.teaches else [])
    if not selection:
        return blank.recipe, []
    best = int(np.argmin([candidate.score for candidate in selection]))
    selection[best] = replace(selection[best], chosen=True)
    return replace(blank.recipe, learners=[_LEARNERS[best]]), selection
