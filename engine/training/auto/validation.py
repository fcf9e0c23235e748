"""Scoring candidates on the same inner folds.

A supervised space flatters its own training rows, so each fold learns its own. A fold's rows are
then predicted one by one from all the others, which is as dense as the final model will be. In a
forward split, only the earlier rows vote.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from engine._compute.arrays import Floats, Ints, sample
from engine._compute.threads import parallel_map
from engine.errors import InvalidOption
from engine.learners.blend import mean_factor
from engine.model.outcome import Candidate
from engine.rules import LocalRidgeClassifier, NeighborClassifier, Reference, Rule
from engine.rules.base import Vote
from engine.rules.calibration import Support
from engine.spaces import EUCLIDEAN, LearnerSpec, Recipe, ScalingName, Space
from engine.spaces.metric import stretch
from engine.splits import Split, Splitter
from engine.tables import Dataset
from engine.training.auto.plan import Plan
from engine.training.metric_learning import learn_metric
from engine.training.progress import Progress
from engine.training.trend_fitting import TrendFit
from engine.training.trend_space import trend_space

_ENOUGH_SCORED = 1500  # rows. Folds are used until there are this many
# A smaller share is not worth a trend's cost, and a larger would leave the rows no say.
_MIN_TREND_SHARE, _MAX_TREND_SHARE = 0.1, 0.9


class InnerFold(NamedTuple):
    number: int  # among the splits
    kept: Ints
    scored: Ints  # some of its held rows


@dataclass(frozen=True, eq=False)
class FoldSpaces:
    """One candidate space, as each fold has it."""

    recipe: Recipe
    unlearned: list[Space]
    rows: list[Floats]  # all the table's, as a learner sees them
    factors: list[list[Floats]]  # for each of the recipe's learners, each fold's metric

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """Of metrics that were learned under one scaling."""
        learners = [learner for part in parts for learner in part.recipe.learners]
        factors = [factor for part in parts for factor in part.factors]
        return replace(
            parts[0], recipe=replace(parts[0].recipe, learners=learners), factors=factors
        )

    @property
    def scaling(self) -> Any:
        return self.recipe.scaling

    def points(self, fold: int) -> Floats:
        rows = self.rows[fold]
        return stretch(rows, mean_factor([by_fold[fold] for by_fold in self.factors], rows))


@dataclass(frozen=True, eq=False)
class TrendVote:
    expected: list[Floats]  # for each fold's scored rows, by a trend that did not see them
    shrinkages: tuple[float, ...]  # of its share. Each is tried, and the best is kept


@dataclass(frozen=True, eq=False)
class Result:
    spaces: FoldSpaces
    rule: NeighborClassifier
    trend_share: float
    trend_shrinkage: float
    losses: Floats  # of each scored row
    error: float

    @property
    def recipe(self) -> Recipe:
        return self.spaces.recipe

    @cached_property
    def score(self) -> float:
        return float(f"{self.losses.mean():.8g}")  # the last bits depend on the classes' order

    def ties(self, best: Self) -> bool:
        """Whether it is within one standard error of the best, on the same rows."""
        noise = np.std(self.losses - best.losses) / np.sqrt(len(self.losses))
        return bool(self.score - best.score <= noise)

    def candidate(self, *, chosen: bool) -> Candidate:
        rule = Rule.of(self.rule)
        return Candidate(
            algorithm=self.recipe.algorithm,
            params=self.recipe.params,
            scaling=self.recipe.scaling,
            classifier=rule.classifier,
            classifier_params=rule.params,
            score=self.score,
            error=self.error,
            chosen=chosen,
            trend_share=self.trend_share,
        )


class _Poll(NamedTuple):
    """One fold's scored rows, and the rows that vote on them, in one space."""

    scored: Ints
    reference: Reference
    points: Floats
    leave_out: Ints  # for each, the group that may not vote


class _Ballot(NamedTuple):
    poll: _Poll
    vote: Vote


class CrossValidation:
    def __init__(self, data: Dataset, splitter: Splitter, plan: Plan, progress: Progress) -> None:
        self.data, self.splitter, self._plan, self._progress = data, splitter, plan, progress
        self.splits = splitter.folds(data, splitter.inner_folds, plan.default_recipe.seed)
        self.folds = _scored_folds(data, self.splits, plan)
        self.failures: dict[str, str] = {}  # the reason, by algorithm
        self._scaled: dict[ScalingName, FoldSpaces] = {}
        # The best result with no trend, whose ballots are wanted again once there is one.
        self._plain_best: tuple[Result, list[_Ballot]] | None = None

    def scaled(self, scaling: ScalingName) -> FoldSpaces:
        """A scaling needs no labels, so all the folds share it."""
        if scaling not in self._scaled:
            recipe = replace(self._plan.default_recipe, scaling=scaling)
            space, count = Space.unlearned(recipe, self.data), len(self.folds)
            rows = self._centred(space)
            self._scaled[scaling] = FoldSpaces(recipe, [space] * count, [rows] * count, factors=[])
        return self._scaled[scaling]

    def shaped_by(self, trend: TrendFit) -> FoldSpaces:
        recipe = replace(self._plan.default_recipe, scaling="learned")
        spaces = [trend_space(recipe, trend, fold.number) for fold in self.folds]
        return FoldSpaces(recipe, spaces, list(map(self._centred, spaces)), factors=[])

    def vote_of(self, fit: TrendFit, shrinkages: tuple[float, ...]) -> TrendVote:
        scored = (self.data.take(fold.scored) for fold in self.folds)
        width = self.data.y.width
        expected = [fit.trend.predict_unseen(rows.values, rows.numbers, width) for rows in scored]
        return TrendVote(expected, shrinkages)

    def learn(self, wanted: Sequence[tuple[FoldSpaces, LearnerSpec]]) -> list[FoldSpaces]:
        """Fit each learner on each fold. Gives the spaces that succeeded in time."""
        candidates = [
            replace(spaces, recipe=replace(spaces.recipe, learners=[learner]))
            for spaces, learner in wanted
        ]
        jobs = list(product(candidates, range(len(self.folds))))
        factors, learned = iter(parallel_map(lambda job: self._factor(*job), jobs)), []
        for spaces in candidates:
            by_fold: list[Any] = [next(factors) for _ in self.folds]
            if all(factor is not None for factor in by_fold):
                learned.append(replace(spaces, factors=[by_fold]))
        return learned

    def score(
        self, spaces: FoldSpaces, rule: NeighborClassifier, trend: TrendVote | None
    ) -> Result:
        ballots = parallel_map(lambda at: self._ballot(spaces, rule, at), range(len(self.folds)))
        result = self._result(spaces, rule, ballots, trend)
        if trend is None and (not self._plain_best or result.score < self._plain_best[0].score):
            self._plain_best = result, ballots
        return result

    def score_each_kernel(
        self, spaces: FoldSpaces, grid: LocalRidgeClassifier, trend: TrendVote | None
    ) -> list[Result]:
        """Each of the rule's pairs of a kernel and a ridge alone. They share one search."""

        def ballots(at: int) -> list[_Ballot]:
            poll = self._poll(spaces, at)
            votes = grid.votes(poll.reference, poll.points, poll.leave_out)
            return [_Ballot(poll, vote) for vote in votes]

        by_kernel = zip(*parallel_map(ballots, range(len(self.folds))), strict=True)
        pairs = zip(grid.singles(), by_kernel, strict=True)
        return [self._result(spaces, rule, own, trend) for rule, own in pairs]

    def gain_on_first_fold(self, result: Result, expected: Floats) -> tuple[float, float]:
        """The share that these predictions of the first split's held rows would take of the
        result's vote, and by how much its loss would fall."""
        alone = self._ballot(result.spaces, result.rule, 0)
        expected = expected[np.isin(self.splits[0].held, alone.poll.scored)]
        share = _bounded(self._least_squares_share([alone], [expected]))
        blended = alone._replace(vote=alone.vote.blended(expected, 1 - share))
        before, after = (self._losses([ballot])[0].mean() for ballot in (alone, blended))
        return share, before - after

    def _result(
        self,
        spaces: FoldSpaces,
        rule: NeighborClassifier,
        ballots: Sequence[_Ballot],
        trend: TrendVote | None,
    ) -> Result:
        if trend is None:
            losses, error = self._losses(ballots)
            return Result(spaces, rule, 0.0, trend_shrinkage=1.0, losses=losses, error=error)
        results, unshrunk = [], self._least_squares_share(ballots, trend.expected)
        for shrinkage in trend.shrinkages:
            share = _bounded(shrinkage * unshrunk)
            blended = [
                ballot._replace(vote=ballot.vote.blended(expected, 1 - share))
                for ballot, expected in zip(ballots, trend.expected, strict=True)
            ]
            losses, error = self._losses(blended if share else ballots)
            results.append(Result(spaces, rule, share, shrinkage, losses=losses, error=error))
        return min(results, key=lambda result: result.score)

    def _least_squares_share(self, ballots: Sequence[_Ballot], expected: list[Floats]) -> float:
        scores = np.vstack([ballot.poll.reference.scores(ballot.vote) for ballot in ballots])
        y = self.data.y.take(np.concatenate([ballot.poll.scored for ballot in ballots]))
        to_trend, to_truth = np.vstack(expected) - scores, y.outputs - scores
        return float(np.vdot(to_trend, to_truth) / (np.vdot(to_trend, to_trend) or 1))

    def _losses(self, ballots: Sequence[_Ballot]) -> tuple[Floats, float]:
        """Each scored row's loss, and the error over all of them."""
        task = self.data.task
        support = Support.join(
            [
                task.calibration.support(vote, poll.reference, poll.points, poll.leave_out)
                for poll, vote in ballots
            ]
        )
        y = self.data.y.take(np.concatenate([ballot.poll.scored for ballot in ballots]))
        error = task.loss.figure(task.loss.errors(support.winners, y.truth))
        return self._plan.validation.loss(support, y), error

    def _ballot(self, spaces: FoldSpaces, rule: NeighborClassifier, at: int) -> _Ballot:
        if (best := self._plain_best) and best[0].spaces is spaces and best[0].rule is rule:
            return best[1][at]
        poll = self._poll(spaces, at)
        return _Ballot(poll, rule.vote(poll.reference, poll.points, poll.leave_out))

    def _poll(self, spaces: FoldSpaces, at: int) -> _Poll:
        data, (_, kept, scored), points = self.data, self.folds[at], spaces.points(at)
        if self.splitter.is_forward:
            reference = data.task.reference.of(points[kept], data.take(kept))
        else:
            reference = data.task.reference.of(points, data)
        return _Poll(scored, reference, points[scored], leave_out=data.groups[scored])

    def _centred(self, space: Space) -> Floats:
        rows = space.features(self.data.values)
        return rows - rows.mean(axis=0)

    def _factor(self, spaces: FoldSpaces, at: int) -> Floats | None:
        """One fold's metric, over the rows as a learner sees them. None if it failed."""
        recipe = spaces.recipe
        if recipe.learners == [EUCLIDEAN]:
            return np.ones(spaces.rows[at].shape[1])
        unlearned = replace(spaces.unlearned[at], recipe=recipe)
        try:
            space = learn_metric(unlearned, self.data, self._progress, self.folds[at].kept)
        except (InvalidOption, MemoryError) as error:  # any other is a bug, and fails the job
            self.failures[recipe.algorithm] = str(error) or "it ran out of memory"
            return None
        if space.stopped == "diverged":
            self.failures[recipe.algorithm] = "it diverged"
        if space.stopped in ("time_budget", "diverged"):
            return None
        return space.metric.factor if space.axes is None else space.metric.factor @ space.axes.T


def _scored_folds(data: Dataset, splits: list[Split], plan: Plan) -> list[InnerFold]:
    folds, count, eligible = [], 0, data.y.scorable(data.groups)
    for number, split in enumerate(splits[: plan.validation.max_folds]):
        held, room = np.intersect1d(split.held, eligible), plan.validation.max_rows - count
        if len(held) and room and count < _ENOUGH_SCORED:
            scored = held[sample(len(held), room, plan.default_recipe.seed)]
            folds.append(InnerFold(number, split.kept, scored))
            count += len(scored)
    return folds


def _bounded(share: float) -> float:
    return round(min(share, _MAX_TREND_SHARE), 3) if share >= _MIN_TREND_SHARE else 0.0
