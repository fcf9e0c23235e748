"""Scoring candidates on the same inner folds.

A supervised metric flatters its own training rows, so each fold learns its own. A fold's rows are
then classified one by one against all the others, which is as dense as the final model will be.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine._compute.arrays import Floats, Ints, sample
from engine._compute.threads import side_by_side
from engine.errors import InvalidOption
from engine.learners.blend import mean_factor
from engine.model.outcome import Candidate
from engine.neighbors.margins import rows_with_margins
from engine.rules import CLASSIFIERS, LocalRidgeClassifier, NeighborClassifier, Reference
from engine.rules.calibration import Calibration, Support
from engine.spaces import LearnerSpec, Recipe, ScalingName, Space
from engine.spaces.metric import stretch
from engine.tables import Dataset
from engine.training.metric_learning import learned
from engine.training.progress import Progress
from engine.training.splits import folds

_FOLDS = 5
_ENOUGH_SCORED = 1500  # rows; folds are added until there are as many
_MOST_SCORED = 3000
_MOST_CELLS = 2**21  # scored rows × classes
_MOST_ROWS = 30_000  # a larger table is judged by a sample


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


class InnerFolds:
    def __init__(self, data: Dataset, pca: int | None, seed: int, progress: Progress) -> None:
        self.data = data = data.take(sample(len(data), max(_MOST_ROWS, pca or 0), seed))
        self._pca, self._seed, self._progress = pca, seed, progress
        self.entries: list[Entry] = []
        self.failures: dict[str, str] = {}
        self._spaces: dict[ScalingName, Space] = {}
        self._rows: dict[ScalingName, Floats] = {}  # as a learner sees them
        self._factors: dict[str, list[Floats]] = {}  # by scaling and learner, one for each fold

        self.folds: list[tuple[Ints, Ints]] = []
        eligible = rows_with_margins(data.target.codes, data.groups)
        room = min(_MOST_SCORED, _MOST_CELLS // len(data.target.labels))
        for kept, held in folds(data, _FOLDS, seed):
            held = np.intersect1d(held, eligible)
            if len(held) and room and sum(len(rows) for _, rows in self.folds) < _ENOUGH_SCORED:
                self.folds.append((kept, held[sample(len(held), room, seed)]))
                room -= len(self.folds[-1][1])

    def recipe(self, scaling: ScalingName, *learners: LearnerSpec) -> Recipe:
        return Recipe(list(learners), scaling, self._pca, self._seed)

    @property
    def width(self) -> int:
        """Of the rows that a learner sees."""
        return next(iter(self._rows.values())).shape[1]

    def learn(self, recipes: Sequence[Recipe]) -> list[Recipe]:
        """Fit each recipe's one learner on each fold. Returns those that succeeded in time."""
        for recipe in recipes:
            self._prepare(recipe)
        tasks = [(recipe, kept) for recipe in recipes for kept, _ in self.folds]
        fitted = iter(side_by_side(lambda task: self._fit(*task), tasks))
        succeeded = []
        for recipe in recipes:
            factors = [factor for _ in self.folds if (factor := next(fitted)) is not None]
            if len(factors) == len(self.folds):
                self._factors[repr((recipe.scaling, *recipe.learners))] = factors
                succeeded.append(recipe)
        return succeeded

    def score(
        self, recipe: Recipe, rule: NeighborClassifier, *, apart: bool = False
    ) -> list[Entry]:
        """Enter a recipe whose learners are learned. With `apart`, each kernel and ridge of a
        `local_ridge` rule is entered by itself."""
        singles = (
            list(rule.singles()) if apart and isinstance(rule, LocalRidgeClassifier) else [rule]
        )
        by_fold = side_by_side(partial(self._support, recipe, rule, apart), range(len(self.folds)))
        truth = self.data.target.codes[np.concatenate([held for _, held in self.folds])]
        entries = []
        for single, parts in zip(singles, zip(*by_fold, strict=True), strict=True):
            support = Support.join(list(parts))
            misses = Calibration.fit(support, truth).probabilities(support)
            misses[np.arange(len(truth)), truth] -= 1
            error = float(np.mean(support.winners != truth))
            entries.append(Entry(recipe, single, np.sum(misses**2, axis=1), error))
        self.entries += entries
        return entries

    def _prepare(self, recipe: Recipe) -> None:
        if recipe.scaling not in self._rows:
            space = self._spaces[recipe.scaling] = Space.unlearned(recipe, self.data)
            rows = space.features(self.data.values)
            self._rows[recipe.scaling] = rows - rows.mean(axis=0)

    def _fit(self, recipe: Recipe, kept: Ints) -> Floats | None:
        if not recipe.learns:
            return np.ones(self.width)
        blank = replace(self._spaces[recipe.scaling], recipe=recipe)
        try:
            space = learned(blank, self.data, self._progress.quietly(), kept)
        except (InvalidOption, MemoryError) as error:  # any other is a bug, and fails the job
            self.failures[recipe.algorithm] = str(error) or "it ran out of memory"
            return None
        if space.stopped == "diverged":
            self.failures[recipe.algorithm] = "it diverged"
        factor = space.metric.factor if space.axes is None else space.metric.factor @ space.axes.T
        return None if space.stopped in ("time_budget", "diverged") else factor

    def _support(
        self, recipe: Recipe, rule: NeighborClassifier, apart: bool, fold: int
    ) -> list[Support]:
        data, rows, held = self.data, self._rows[recipe.scaling], self.folds[fold][1]
        factors = [self._factors[repr((recipe.scaling, part))][fold] for part in recipe.learners]
        points = stretch(rows, mean_factor(factors, rows))
        reference = Reference(points, data.target.codes, len(data.target.labels), data.groups)
        asked = reference, points[held], data.groups[held]
        if apart and isinstance(rule, LocalRidgeClassifier):
            return [Support.of(vote, *asked) for vote in rule.votes(*asked)]
        return [Support.of(rule.vote(*asked), *asked)]
