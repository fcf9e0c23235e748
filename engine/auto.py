"""Settle whatever the caller left to `auto`, on the training rows alone."""

import numpy as np

from engine.options import MethodOptions
from engine.progress import Progress
from engine.space import Recipe, Space
from engine.splits import hold_out
from engine.tables import Dataset

_WIDEST_FULL_MATRIX = 1024
_MOST_SCORED = 2000


def choose(data: Dataset, options: MethodOptions, progress: Progress) -> tuple[Recipe, str]:
    """The recipe and the classifier with the fewest errors on an inner hold-out. Ties go to the
    simpler one."""
    recipes, rules = _recipes(data, options), options.rules()
    inner, scored = hold_out(data.labels, min(0.3, _MOST_SCORED / len(data)), options.seed)
    if len(recipes) * len(rules) == 1 or not len(scored):
        return recipes[0], next(iter(rules))
    training, candidates = data.take(inner), []
    for done, recipe in enumerate(recipes):
        space = Space.fit(
            recipe, training, progress.part(done / len(recipes), (done + 1) / len(recipes))
        )
        reference = space.reference(training)
        queries = space.embed(data.values[scored])
        for name, rule in rules.items():
            errors = np.sum(
                rule.shrunk(len(inner)).classify(reference, queries) != data.labels[scored]
            )
            candidates.append((errors, recipe, name))
    return min(candidates, key=lambda candidate: candidate[0])[1:]


def _recipes(data: Dataset, options: MethodOptions) -> list[Recipe]:
    scaling = "range" if options.scaling == "auto" else options.scaling
    if options.algorithm != "auto":
        learners = {options.algorithm: options.learner_params()}
    else:
        wide = (options.pca or data.values.shape[1]) > _WIDEST_FULL_MATRIX
        learners = {"euclidean": {}, "simba": {"diagonal": wide}}
    return [Recipe(*learner, scaling, options.pca, options.seed) for learner in learners.items()]
