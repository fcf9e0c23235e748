"""Running a plan. Each stage takes the leader so far, and gives back a leader."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from engine._compute.arrays import Floats, sample
from engine.model.options import MethodOptions
from engine.model.outcome import Candidate
from engine.notices import Notice, Remedy
from engine.rules import LocalRidgeClassifier, NeighborClassifier, Rule
from engine.spaces import EUCLIDEAN, LearnerSpec, Recipe, ScalingName
from engine.splits import Splitter
from engine.tables import Dataset
from engine.training.auto import plan as stages
from engine.training.auto.plan import MAX_SEARCHED_ROWS, Plan, make_plan
from engine.training.auto.validation import CrossValidation, FoldSpaces, Result, TrendVote
from engine.training.progress import Progress
from engine.training.trend_fitting import TrendFit, TrendFitter

_MAX_AVERAGED_METRICS = 4
_MIN_SCREENED_SHARE = 0.2  # of the answer, that one fold's trees must earn for a trend to be fitted
_MIN_SCREENED_GAIN = 1e-3  # in the loss. Where near rows are all but always right, there is no more
_LARGE_TREND_SHARE = 0.3  # from which the far rows may be left to the trend
_MAJOR_TREND_SHARE = 0.6  # from which the rows matter too little for a second kernel


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    rule: Rule  # not yet calibrated
    selection: list[Candidate] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    fast: bool = False  # as in the plan
    trend: TrendFit | None = None  # which need not be fitted again on the same rows

    @property
    def needs_trend(self) -> bool:
        return bool(self.rule.trend_share) or self.recipe.is_shaped_by_trend


def choose(data: Dataset, options: MethodOptions, splitter: Splitter, progress: Progress) -> Choice:
    data = data.take(sample(len(data), max(MAX_SEARCHED_ROWS, options.pca or 0), options.seed))
    plan = make_plan(data, options)
    default = Choice(plan.default_recipe, Rule.of(plan.default_rule))
    if not plan.stages:
        return default
    validation = CrossValidation(data, splitter, plan, progress.quietly())
    if not validation.folds:  # no row can be scored
        return default

    search = _Search(plan, validation, progress)
    best, warnings = search.run(), list(search.warnings())
    if best is None:
        return replace(default, warnings=warnings)
    return Choice(
        recipe=best.recipe,
        rule=Rule.of(best.rule, best.trend_share),
        selection=[result.candidate(chosen=result is best) for result in search.results],
        warnings=warnings,
        fast=plan.fast,
        trend=search.trend_fit,
    )


class _Search:
    """The first candidate is always scored. Each later one is tried only while there is time."""

    def __init__(self, plan: Plan, validation: CrossValidation, progress: Progress) -> None:
        self._plan, self._validation, self._progress = plan, validation, progress
        self.results: list[Result] = []
        self.trend_fit: TrendFit | None = None

    def run(self) -> Result | None:
        leader: Result | None = None
        trend_vote: TrendVote | None = None
        for done, stage in enumerate(self._plan.stages):  # with no leader, none could be scored
            self._progress.advance(done / len(self._plan.stages))
            match stage, leader:
                case stages.Baseline(), _:
                    leader = _best(self._try([(stage.scaling, stage.learner)], trend_vote))
                case stages.Metrics(), _:
                    leader = self._metrics(stage, leader, trend_vote)
                case stages.Trend(), Result():
                    leader, trend_vote = self._trend(stage, leader)
                case stages.Rules(), Result():
                    # A trend that won no share would only handicap each rule.
                    leader = self._rules(stage, leader, trend_vote if leader.trend_share else None)
        return leader

    def warnings(self) -> Iterator[Notice]:
        for algorithm, reason in self._validation.failures.items():
            yield Notice("candidate_failed", f"The candidate {algorithm} was skipped: {reason}.")
        if self._progress.overdue:
            finding = "The search ran out of time, and took its best so far."
            remedy = Remedy("To allow it more", "time_budget")
            yield Notice.of("time_budget", finding, remedies=[remedy])

    def _metrics(
        self, stage: stages.Metrics, leader: Result | None, trend_vote: TrendVote | None
    ) -> Result | None:
        if leader is not None and leader.recipe.is_shaped_by_trend:
            challengers = self._try(product(stage.scalings[:1], stage.challengers), trend_vote)
            if _best([leader, *challengers]) is leader:
                return leader
        euclidean = ((scaling, EUCLIDEAN) for scaling in self._distinct(stage.scalings))
        results = self._try(euclidean, trend_vote)[:2]
        if not results:
            return leader
        first, *second = (result.spaces.scaling for result in results)
        quick = self._try(product([first], stage.quick), trend_vote)
        retried = [result.recipe.learners[0] for result in quick[: stage.quick_retried]]
        results += quick + self._try(product(second, retried), trend_vote)
        leading = _ranked(results)[0]
        beaten = {each.algorithm for each in stage.quick} - {leading.recipe.algorithm}
        slow = [each for each in stage.slow if each.algorithm not in beaten]
        # Where no quick metric adds to what the trend knows, a slow one seldom does.
        if not (self._plan.relies_on_trend and leading.trend_share) or leading.recipe.learns:
            results += self._try(product([leading.spaces.scaling], slow), trend_vote)

        # Which of several near equals leads is mostly chance, and their mean is the safer bet.
        best, *others = _ranked(results)
        ties = [r for r in others if r.spaces.scaling == best.spaces.scaling and r.ties(best)]
        if ties:
            mean = FoldSpaces.mean([each.spaces for each in [best, *ties][:_MAX_AVERAGED_METRICS]])
            best = _best(self._score(mean, self._plan.probe, trend_vote)) or best
        return best if leader is None else _best([leader, best])

    def _distinct(self, scalings: Iterable[ScalingName]) -> Iterator[ScalingName]:
        """Columns of two values, for one, come out the same under every scaling."""
        seen: list[Floats] = []
        for scaling in scalings:
            rows = self._validation.scaled(scaling).rows[0]
            rows = rows / (np.linalg.norm(rows) or 1)
            if not any(np.allclose(rows, other) for other in seen):
                seen.append(rows)
                yield scaling

    def _trend(self, stage: stages.Trend, leader: Result) -> tuple[Result, TrendVote | None]:
        if not self._has_time():
            return leader, None
        validation = self._validation
        fitter = TrendFitter(
            validation.data, validation.splitter, validation.splits, fast=self._plan.fast
        )
        if stage.screen and not self._trees_help(fitter, leader):
            return leader, None
        self.trend_fit = fitter.fit(self._progress.quietly())
        vote = validation.vote_of(self.trend_fit, stage.shrinkages) if stage.shrinkages else None

        candidates = []
        if stage.learners and self._has_time():
            shaped = validation.shaped_by(self.trend_fit)
            candidates = validation.learn([(shaped, learner) for learner in stage.learners])
        if vote is not None:
            candidates.append(leader.spaces)  # again, now with the trend's share
        results: list[Result] = []
        for spaces in candidates:
            results += self._score(spaces, self._plan.probe, vote)
            if vote is not None and results:  # the first candidate settles the shrinkage for all
                vote = replace(vote, shrinkages=(results[0].trend_shrinkage,))

        best = _ranked([leader, *results])[0]
        shaped_best = _best(result for result in results if result.recipe.is_shaped_by_trend)
        if stage.wins_ties and shaped_best is not None and shaped_best.ties(best):
            return shaped_best, vote
        return best, vote

    def _trees_help(self, fitter: TrendFitter, leader: Result) -> bool:
        """A fifth of the trees' work shows whether the rest is worth doing."""
        if self._validation.folds[0].number > 0:  # the first fold has no row to score
            return True
        expected = fitter.first_fold_trees(self._progress.quietly())
        share, gain = self._validation.gain_on_first_fold(leader, expected)
        return share >= _MIN_SCREENED_SHARE and gain > _MIN_SCREENED_GAIN

    def _rules(self, stage: stages.Rules, leader: Result, trend_vote: TrendVote | None) -> Result:
        results = self._tune(stage.tuning, leader, trend_vote) if stage.tuning else []
        for rule in stage.rivals:
            results += self._score(leader.spaces, rule, None)
        best, *_ = results = _ranked([*results, leader])
        if stage.preferred_region is None:
            return best
        preferred = (r for r in results if r.rule.settings().get("k") == stage.preferred_region)
        return next((result for result in preferred if result.ties(best)), best)

    def _tune(
        self, tuning: stages.Tuning, leader: Result, trend_vote: TrendVote | None
    ) -> list[Result]:
        if not self._has_time():
            return []
        grid = tuning.trend_space_grid if leader.recipe.is_shaped_by_trend else tuning.grid
        kernels, ridges = map(list, zip(*product(grid.kernels, grid.ridges), strict=True))
        whole_grid = LocalRidgeClassifier(
            k=tuning.region, kernel=kernels, ridge=ridges, consensus=tuning.consensus
        )
        singles = self._validation.score_each_kernel(leader.spaces, whole_grid, trend_vote)
        self.results += singles
        best_by_kernel: dict[str, Result] = {}
        for result in _ranked(singles):
            best_by_kernel.setdefault(result.rule.settings()["kernel"], result)
        if leader.trend_share >= _MAJOR_TREND_SHARE:
            return list(best_by_kernel.values())

        best_two = [result.rule.settings() for result in best_by_kernel.values()][:2]
        results = []
        needs_far_rows = not self._plan.relies_on_trend or leader.trend_share < _LARGE_TREND_SHARE
        for region in tuning.final_regions if needs_far_rows else tuning.final_regions[:1]:
            rule = LocalRidgeClassifier(
                k=region,
                kernel=[each["kernel"] for each in best_two],
                ridge=[each["ridge"] for each in best_two],
                consensus=tuning.consensus,
            )
            results += self._score(leader.spaces, rule, trend_vote)
        return results

    def _try(
        self, spaces: Iterable[tuple[ScalingName, LearnerSpec]], trend_vote: TrendVote | None
    ) -> list[Result]:
        """Learn each space, and score it under the probe. The best comes first."""
        if not self._has_time():
            return []
        unlearned = [(self._validation.scaled(scaling), learner) for scaling, learner in spaces]
        results = []
        for learned in self._validation.learn(unlearned):
            results += self._score(learned, self._plan.probe, trend_vote)
        return _ranked(results)

    def _score(
        self, spaces: FoldSpaces, rule: NeighborClassifier, trend_vote: TrendVote | None
    ) -> list[Result]:
        """Its one result, or none if the time is up."""
        results = [self._validation.score(spaces, rule, trend_vote)] if self._has_time() else []
        self.results += results
        return results

    def _has_time(self) -> bool:
        return not (self.results and self._progress.overdue)


def _ranked(results: Iterable[Result]) -> list[Result]:
    """In a tie the earlier one comes first, since it is the simpler."""
    return sorted(results, key=lambda result: result.score)


def _best(results: Iterable[Result]) -> Result | None:
    return next(iter(_ranked(results)), None)
