"""Scoring candidates on the same inner folds.

A supervised metric flatters its own training rows, so each fold learns its own. A fold's rows are
then classified one by one against all the others, which is as dense as the final model will be.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from engine.analysis.calibration import Calibration, Evidence
from engine.analysis.margins import rows_with_margins
from engine.arrays import Floats, Ints
from engine.classifiers import CLASSIFIERS, LocalRidgeClassifier, NeighborClassifier, Reference
from engine.learners.base import OutOfTime, Step
from engine.learners.blend import mean_factor
from engine.metric import stretch
from engine.parallel import side_by_side
from engine.progress import Progress
from engine.scaling import ScalingName
from engine.space import EUCLIDEAN, Ingredient, Recipe, Space
from engine.splits import folds, sample
from engine.tables import Dataset

_FOLDS = 5
_ENOUGH_SCORED = 1500  # rows; folds are added until there are as many
_MOST_SCORED = 3000
_MOST_CELLS = 2**21  # scored rows × classes
_MOST_ROWS = 30_000  # a larger table is judged by a sample


@dataclass(frozen=True)
class Candidate:
    """One that `auto` tried. `score` is its Brier score on the inner folds: lower is better."""

    algorithm: str
    params: dict[str, Any]
    scaling: str
    classifier: str
    classifier_params: dict[str, Any]
    score: float
    error: float
    chosen: bool = False


@dataclass(frozen=True, eq=False)
class Entry:
    recipe: Recipe
    rule: NeighborClassifier
    losses: Floats  # the Brier score of each scored row
    error: float

    @property
    def score(self) -> float:
        return round(float(self.losses.mean()), 9)  # the last bits depend on the classes' order

    @property
    def classifier(self) -> str:
        return next(name for name, kind in CLASSIFIERS.items() if type(self.rule) is kind)

    def ties(self, best: "Entry") -> bool:
        """Whether it is within one standard error of the best, on the same rows."""
        noise = np.std(self.losses - best.losses) / np.sqrt(len(self.losses))
        return bool(self.score - best.score <= noise)

    def candidate(self, *, chosen: bool) -> Candidate:
        recipe, rule = self.recipe, (self.classifier, self.rule.settings())
        figures = self.score, self.error
        return Candidate(recipe.algorithm, recipe.params, recipe.scaling, *rule, *figures, chosen)


class Arena:
    def __init__(self, data: Dataset, pca: int | None, seed: int, progress: Progress) -> None:
        self.data = data = data.take(sample(len(data), max(_MOST_ROWS, pca or 0), seed))
        self._pca, self._seed, self._progress = pca, seed, progress
        self.entries: list[Entry] = []
        self.failures: dict[str, str] = {}
        self._rows: dict[ScalingName, Floats] = {}
        self._factors: dict[str, list[Floats]] = {}  # by scaling and ingredient, one for each fold

        self.folds: list[tuple[Ints, Ints]] = []
        eligible = rows_with_margins(data.labels, data.groups)
        room = min(_MOST_SCORED, _MOST_CELLS // len(data.classes))
        for kept, held in folds(data, _FOLDS, seed):
            held = np.intersect1d(held, eligible)
            if len(held) and room and sum(len(rows) for _, rows in self.folds) < _ENOUGH_SCORED:
                self.folds.append((kept, held[sample(len(held), room, seed)]))
                room -= len(self.folds[-1][1])

    def recipe(self, scaling: ScalingName, *ingredients: Ingredient) -> Recipe:
        return Recipe(list(ingredients), scaling, self._pca, self._seed)

    @property
    def width(self) -> int:
        """Of the rows that a learner sees."""
        return next(iter(self._rows.values())).shape[1]

    def learn(self, recipes: Sequence[Recipe]) -> list[Recipe]:
        """Fit each recipe's one ingredient on each fold. Returns those that succeeded in time."""
        for recipe in recipes:
            self._features(recipe.scaling)
        tasks = [(recipe, kept) for recipe in recipes for kept, _ in self.folds]
        fitted = iter(side_by_side(lambda task: self._fit(*task), tasks))
        learned = []
        for recipe in recipes:
            factors = [factor for _ in self.folds if (factor := next(fitted)) is not None]
            if len(factors) == len(self.folds):
                self._factors[repr((recipe.scaling, *recipe.ingredients))] = factors
                learned.append(recipe)
        return learned

    def score(
        self, recipe: Recipe, rule: NeighborClassifier, *, apart: bool = False
    ) -> list[Entry]:
        """Enter a recipe whose ingredients are learned. With `apart`, each kernel and ridge of a
        `local_ridge` rule is entered by itself."""
        singles = (
            list(rule.singles()) if apart and isinstance(rule, LocalRidgeClassifier) else [rule]
        )
        by_fold = side_by_side(partial(self._evidence, recipe, rule, apart), range(len(self.folds)))
        truth = self.data.labels[np.concatenate([held for _, held in self.folds])]
        entries = []
        for single, parts in zip(singles, zip(*by_fold, strict=True), strict=True):
            evidence = Evidence.join(list(parts))
            misses = Calibration.fit(evidence, truth).probabilities(evidence)
            misses[np.arange(len(truth)), truth] -= 1
            error = float(np.mean(evidence.winners != truth))
            entries.append(Entry(recipe, single, np.sum(misses**2, axis=1), error))
        self.entries += entries
        return entries

    def _features(self, scaling: ScalingName) -> Floats:
        if scaling not in self._rows:
            space = Space.unlearned(self.recipe(scaling, EUCLIDEAN), self.data)
            rows = space.features(self.data.values)
            self._rows[scaling] = rows - rows.mean(axis=0)
        return self._rows[scaling]

    def _fit(self, recipe: Recipe, kept: Ints) -> Floats | None:
        (ingredient,), rows = recipe.ingredients, self._rows[recipe.scaling]
        data = self.data.take(kept)
        if ingredient == EUCLIDEAN or np.count_nonzero(data.class_sizes) < 2:
            return np.ones(rows.shape[1])

        def on_step(step: Step) -> None:
            if self._progress.overdue and step.fraction < 1:
                raise OutOfTime

        try:
            learner = ingredient.learner(data, self._seed)
            learner.fit(rows[kept], data.labels, data.groups if data.grouped else None, on_step)
        except Exception as error:  # whatever went wrong, the other candidates still compete
            self.failures[ingredient.algorithm] = str(error) or type(error).__name__
            return None
        if learner.stopped_ == "diverged":
            self.failures[ingredient.algorithm] = "it diverged"
        return None if learner.stopped_ in ("time_budget", "diverged") else learner.metric_.factor

    def _evidence(
        self, recipe: Recipe, rule: NeighborClassifier, apart: bool, fold: int
    ) -> list[Evidence]:
        data, rows, held = self.data, self._rows[recipe.scaling], self.folds[fold][1]
        factors = [self._factors[repr((recipe.scaling, part))][fold] for part in recipe.ingredients]
        points = stretch(rows, mean_factor(factors, rows))
        reference = Reference(points, data.labels, len(data.classes), data.groups)
        asked = reference, points[held], data.groups[held]
        if apart and isinstance(rule, LocalRidgeClassifier):
            return [Evidence.of(vote, *asked) for vote in rule.votes(*asked)]
        return [Evidence.of(rule.vote(*asked), *asked)]
