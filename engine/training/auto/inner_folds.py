"""Scoring candidates on the same inner folds.

A supervised space flatters its own training rows, so each fold learns its own. A fold's rows are
then predicted one by one from all the others, which is as dense as the final model will be.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Floats, Ints, sample
from engine._compute.threads import parallel_map
from engine.errors import InvalidOption
from engine.learners.blend import mean_factor
from engine.model.outcome import Candidate
from engine.model.predictor import scorable
from engine.rules import CLASSIFIERS, LocalRidgeClassifier, NeighborClassifier, Reference
from engine.rules.base import Vote
from engine.rules.calibration import Calibration, Support
from engine.spaces import EUCLIDEAN, LearnerSpec, Recipe, Space
from engine.spaces.metric import stretch
from engine.spaces.scaling import AnyScaling
from engine.tables import Dataset, Target
from engine.training.learned_space import learned_space
from engine.training.metric_learning import learned
from engine.training.progress import Progress
from engine.training.splits import folds
from engine.training.trend_learning import FOLDS, Grown, Study, sketch, takes_shortcuts
from engine.trends.links import expected

_ENOUGH_SCORED, _MOST_SCORED = 1500, 3000  # rows; folds are added until there are enough
_FEW_ROWS, _MOST_HASTILY_SCORED = 1200, 2400  # where shortcuts are taken, more get two folds
_MOST_CELLS = 2**21  # scored rows × classes
_MOST_ROWS = 30_000  # a larger table is judged by a sample
_PROMISING_SHARE = 0.2
_LEAST_CHANCE = 1e-4
_TREND_SHARES = 0.1, 0.9  # less is not worth its cost, and more would leave the rows no say


@dataclass(frozen=True, eq=False)
class Entry:
    recipe: Recipe
    rule: NeighborClassifier
    trend_share: float
    losses: Floats  # of each scored row
    error: float

    @cached_property
    def score(self) -> float:
        return float(f"{self.losses.mean():.8g}")  # the last bits depend on the classes' order

    @property
    def classifier(self) -> str:
        return next(name for name, kind in CLASSIFIERS.items() if type(self.rule) is kind)

    def ties(self, best: "Entry") -> bool:
        """Whether it is within one standard error of the best, on the same rows."""
        noise = np.std(self.losses - best.losses) / np.sqrt(len(self.losses))
        return bool(self.score - best.score <= noise)

    def candidate(self, *, chosen: bool) -> Candidate:
        space = self.recipe.algorithm, self.recipe.params, self.recipe.scaling
        rule, figures = (self.classifier, self.rule.settings()), (self.score, self.error)
        return Candidate(*space, *rule, *figures, chosen, self.trend_share)


class _Fold(NamedTuple):
    number: int
    kept: Ints
    held: Ints  # those that are scored


class InnerFolds:
    def __init__(self, data: Dataset, pca: int | None, seed: int, progress: Progress) -> None:
        self.data = data = data.take(sample(len(data), max(_MOST_ROWS, pca or 0), seed))
        self._pca, self._seed, self._progress = pca, seed, progress
        self.entries: list[Entry] = []
        self.failures: dict[str, str] = {}
        self.by_log_loss = False  # which, unlike Brier's score, minds how a rare class is ranked
        self.study: Study | None = None
        self._sketched: list[Grown] = []
        self._trend: list[Floats] = []  # of each fold's scored rows
        # Among texts or plain numbers, votes can be right but faint, so least squares gives a trend
        # too much. The first entry with one tries these parts of that share, and others follow it.
        faint = takes_shortcuts(data) or (data.schema.texts and data.target.labels)
        self._cautions = [0.25, 0.5, 1.0] if faint else [1.0]
        self._spaces: dict[AnyScaling, list[tuple[Space, Floats]]] = {}  # with a learner's rows
        self._factors: dict[str, list[Floats]] = {}  # by scaling and learner, one for each fold

        self._splits, self.folds = folds(data, FOLDS, seed), list[_Fold]()
        hasty = takes_shortcuts(data) and len(data) > _FEW_ROWS
        most = _MOST_HASTILY_SCORED if hasty else _MOST_SCORED
        eligible, room = scorable(data), min(most, _MOST_CELLS // data.target.width)
        for number, (kept, held) in enumerate(self._splits[: 2 if hasty else None]):
            held = np.intersect1d(held, eligible)
            if len(held) and room and sum(len(f.held) for f in self.folds) < _ENOUGH_SCORED:
                self.folds.append(_Fold(number, kept, held[sample(len(held), room, seed)]))
                room -= len(self.folds[-1].held)

    def recipe(self, scaling: AnyScaling, *learners: LearnerSpec) -> Recipe:
        return Recipe(list(learners), scaling, self._pca, self._seed)

    @property
    def width(self) -> int:
        """Of the rows that a learner sees."""
        return max(spaces[0][1].shape[1] for spaces in self._spaces.values())

    def trees_help(self, rival: Entry) -> bool:
        """Whether trees from one fold would better its score, for a fifth of a trend's work."""
        number, _, held = self.folds[0]
        if number:  # the first fold had no row to score
            return True
        self._sketched = sketch(self.data, self._splits, self._progress.quietly())
        trees = expected("softmax", np.mean([each.scores for each in self._sketched], axis=0))
        trees, target = trees[np.isin(self._splits[0][1], held)], self.data.target.take(held)
        reference, (alone,) = self._votes(rival.recipe, rival.rule, False, 0)
        scores = alone.scores(reference)
        share = _best_share(trees - scores, target.outputs - scores, 1)
        if share < _PROMISING_SHARE:
            return False
        before, after = (
            self._losses(self._support(vote, reference, held), target).mean()
            for vote in (alone, alone.beside(trees, 1 - share))
        )
        return after < before

    def learn_trend(self, *, joins: bool) -> None:
        """It makes the `learned` scaling possible. If it `joins`, later entries may use it."""
        self.study = Study.of(
            data := self.data, self._splits, self._progress.quietly(), self._sketched
        )
        for fold in self.folds if joins else ():
            own = data.values[fold.held], data.numbers[fold.held]
            self._trend.append(self.study.trend.predict_unseen(*own, data.target.width))

    def drop_trend(self) -> None:
        self._trend = []

    def learn(self, recipes: Sequence[Recipe]) -> list[Recipe]:
        """Fit each recipe's one learner on each fold. Returns those that succeeded in time."""
        for recipe in recipes:
            self._prepare(recipe)
        tasks = [(recipe, at) for recipe in recipes for at in range(len(self.folds))]
        fitted = iter(parallel_map(lambda task: self._fit(*task), tasks))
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
        singles = [*rule.singles()] if apart and isinstance(rule, LocalRidgeClassifier) else [rule]
        by_fold = parallel_map(partial(self._votes, recipe, rule, apart), range(len(self.folds)))
        references, votes = zip(*by_fold, strict=True)
        by_rule = zip(singles, zip(*votes, strict=True), strict=True)
        entries = [self._entry(recipe, single, references, own) for single, own in by_rule]
        self.entries += entries
        return entries

    def _entry(
        self,
        recipe: Recipe,
        rule: NeighborClassifier,
        references: Sequence[Reference],
        votes: Sequence[Vote],
    ) -> Entry:
        entered = partial(self._entry_at, recipe, rule, references, votes)
        if not (self._trend and isinstance(rule, LocalRidgeClassifier)):
            return entered(0.0)
        scores = np.vstack(list(map(Vote.scores, votes, references)))
        gaps = np.vstack(self._trend) - scores, self._scored.outputs - scores
        tried = {caution: entered(_best_share(*gaps, caution)) for caution in self._cautions}
        self._cautions = [min(tried, key=lambda caution: tried[caution].score)]
        return tried[self._cautions[0]]

    @cached_property
    def _scored(self) -> Target:
        return self.data.target.take(np.concatenate([fold.held for fold in self.folds]))

    def _entry_at(
        self,
        recipe: Recipe,
        rule: NeighborClassifier,
        references: Sequence[Reference],
        votes: Sequence[Vote],
        share: float,
    ) -> Entry:
        target = self._scored
        if share:
            votes = [
                v.beside(trend, 1 - share) for v, trend in zip(votes, self._trend, strict=True)
            ]
        held = [fold.held for fold in self.folds]
        support = Support.join(list(map(self._support, votes, references, held)))
        losses = self._losses(support, target)
        if target.is_number:
            return Entry(recipe, rule, share, losses, float(np.sqrt(losses.mean())))
        return Entry(recipe, rule, share, losses, float(np.mean(support.winners != target.codes)))

    def _support(self, vote: Vote, reference: Reference, held: Ints) -> Support:
        return Support.of(vote, reference, reference.points[held], self.data.groups[held])

    def _losses(self, support: Support, target: Target) -> Floats:
        if target.is_number:
            return (support.winners - target.truth) ** 2
        misses = Calibration.fit(support, target.codes).probabilities(support) - target.outputs
        if self.by_log_loss:
            return -np.log(1 + _LEAST_CHANCE + misses[np.arange(len(misses)), target.codes])
        return np.sum(misses**2, axis=1)

    def _prepare(self, recipe: Recipe) -> None:
        def with_rows(space: Space) -> tuple[Space, Floats]:
            rows = space.features(self.data.values)
            return space, rows - rows.mean(axis=0)

        if recipe.scaling in self._spaces:
            return
        if recipe.scaling == "learned":
            study = self.study
            assert study is not None
            spaces = [with_rows(learned_space(recipe, study, fold.number)) for fold in self.folds]
        else:
            spaces = [with_rows(Space.unlearned(recipe, self.data))] * len(self.folds)
        self._spaces[recipe.scaling] = spaces

    def _fit(self, recipe: Recipe, at: int) -> Floats | None:
        blank, rows = self._spaces[recipe.scaling][at]
        if recipe.learners == [EUCLIDEAN]:
            return np.ones(rows.shape[1])
        try:
            blank, progress = replace(blank, recipe=recipe), self._progress.quietly()
            space = learned(blank, self.data, progress, self.folds[at].kept)
        except (InvalidOption, MemoryError) as error:  # any other is a bug, and fails the job
            self.failures[recipe.algorithm] = str(error) or "it ran out of memory"
            return None
        if space.stopped == "diverged":
            self.failures[recipe.algorithm] = "it diverged"
        factor = space.metric.factor if space.axes is None else space.metric.factor @ space.axes.T
        return None if space.stopped in ("time_budget", "diverged") else factor

    def _votes(
        self, recipe: Recipe, rule: NeighborClassifier, apart: bool, at: int
    ) -> tuple[Reference, list[Vote]]:
        (_, rows), held = self._spaces[recipe.scaling][at], self.folds[at].held
        factors = [self._factors[repr((recipe.scaling, part))][at] for part in recipe.learners]
        reference = Reference.of(stretch(rows, mean_factor(factors, rows)), self.data)
        asked = reference, reference.points[held], self.data.groups[held]
        if apart and isinstance(rule, LocalRidgeClassifier):
            return reference, rule.votes(*asked)
        return reference, [rule.vote(*asked)]


def _best_share(towards_trend: Floats, towards_truth: Floats, caution: float) -> float:
    """By least squares."""
    share = np.vdot(towards_trend, towards_truth) / (np.vdot(towards_trend, towards_trend) or 1)
    share *= caution
    return round(min(float(share), _TREND_SHARES[1]), 3) if share >= _TREND_SHARES[0] else 0.0
