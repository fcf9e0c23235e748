"""The order in which `auto` tries things: scalings, metrics, their means, and last the rule.

A table of plain numbers starts from the metrics, and then tries a trend. Any other starts from the
trend and the space that is learned with it, and seldom needs the metrics.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from engine._compute.arrays import sample
from engine.learners import LEARNERS
from engine.model.options import MethodOptions
from engine.model.outcome import Candidate
from engine.notices import Remedy
from engine.rules import LocalRidgeClassifier, NeighborClassifier
from engine.rules.knn import NearestNeighborClassifier
from engine.rules.local_ridge import Kernel
from engine.spaces import EUCLIDEAN, LearnerSpec, Recipe, ScalingName
from engine.tables import Dataset, Notice, Pairs
from engine.training.auto.inner_folds import Entry, InnerFolds
from engine.training.auto.pairs import choose_for_pairs
from engine.training.progress import Progress
from engine.training.trend_learning import Study, takes_shortcuts

_SCALINGS: list[ScalingName] = ["range", "uniform", "rank"]
_SCALINGS_KEPT = 2
_DIAGONAL = LearnerSpec("agop", {"rounds": 2, "diagonal": True})
_QUICK = [LearnerSpec("agop", {"rounds": 1}), _DIAGONAL, LearnerSpec("rca", {"shrinkage": 0.1})]
# These are tried under the leading scaling alone.
_SLOW = [LearnerSpec("nca"), LearnerSpec("mlkr"), LearnerSpec("agop", {"rounds": 3})]
_WIDEST_FULL_MATRIX = 1024
_SMALL_TABLE = 1000  # rows, below which candidates are judged in the larger region
_LARGE_TABLE = 20_000  # rows, from which the larger region must be clearly the better
_PROBED_REGION = 64  # enough to rank spaces of plain numbers, in half the time
_PROBE: dict[str, Any] = {"kernel": ["manhattan", "smooth"], "ridge": [0.05, 0.5]}
_KERNELS, _RIDGES, _REGIONS = get_args(Kernel), [0.003, 0.05, 0.5, 4.0], [96, 256]
_LEARNED_GRID = ["rough", "smooth"], [0.03, 0.4, 4.0]  # kernels, and ridges
_TEXT_GRID = ["rough", "smooth"], [0.01, 0.1, 1.0]
_LINEAR = LearnerSpec("linear")
_FEWEST_FOR_TREND = 50  # rows
_WIDEST_TREND, _MOST_TREND_CLASSES = 300, 100
_MOST_TREND_WORK = 1_500_000  # rows × columns × classes of plain numbers, which seldom repay more
_MINOR_ROWS = 0.6  # a trend's share, from which one kernel in the smaller region is enough
_CONSENSUS, _DOMINANT_SHARE = 32, 0.75
_MOST_BLENDED = 4
_KERNELS_KEPT = 2


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    classifier: str
    rule: NeighborClassifier
    selection: list[Candidate] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    trend_share: float = 0.0
    study: Study | None = None


def choose(data: Dataset, options: MethodOptions, progress: Progress) -> Choice:
    """The first candidate is always scored. Each later one is tried only while there is time."""
    if isinstance(data.target, Pairs):
        recipe, selection = choose_for_pairs(data, options, progress)
        return Choice(recipe, "1nn", NearestNeighborClassifier(), selection)
    automatic, rules = options.algorithm == "auto", options.rules()
    first = EUCLIDEAN if automatic else LearnerSpec(options.algorithm, options.learner_params())
    scalings = _SCALINGS if automatic else _SCALINGS[:1]
    if options.scaling != "auto":
        scalings = [options.scaling]
    name = "local_ridge" if "local_ridge" in rules else next(iter(rules))
    plain = Choice(Recipe([first], scalings[0], options.pca, options.seed), name, rules[name])
    if not automatic and options.classifier != "auto":
        return plain

    inner = InnerFolds(data, options.pca, options.seed, progress)
    search = _Search(inner, options, progress, rules[name])
    starts = [inner.recipe(scaling, first) for scaling in scalings]
    if not inner.folds or (best := search.best_space(starts)) is None:
        return replace(plain, warnings=list(search.warnings()))
    best = search.best_rule(best)
    selection = [entry.candidate(chosen=entry is best) for entry in inner.entries]
    found = selection, list(search.warnings()), best.trend_share, inner.study
    return Choice(best.recipe, best.classifier, best.rule, *found)


class _Search:
    def __init__(
        self,
        inner: InnerFolds,
        options: MethodOptions,
        progress: Progress,
        rule: NeighborClassifier,
    ) -> None:
        self._inner, self._options, self._progress = inner, options, progress
        self._tunable = isinstance(rule, LocalRidgeClassifier) and not (
            options.classifier_params.keys() & _PROBE.keys()
        )
        self._fixed_k = rule.settings().get("k")
        self._probe = rule
        if self._tunable:
            rows = len(inner.data)
            small = rows < _SMALL_TABLE
            usual = _REGIONS[small and not _is_mixed(inner.data)]
            self._k = self._fixed_k or min(rows, usual)
            k = self._k if small or self._fixed_k or _is_mixed(inner.data) else _PROBED_REGION
            consensus = rule.settings().get("consensus") or _consensus(inner.data)
            self._local_ridge = partial(LocalRidgeClassifier, consensus=consensus)
            self._probe = self._local_ridge(k=k, **_PROBE)

    def enter(self, recipes: list[Recipe]) -> list[Entry]:
        """Learn and score recipes of one learner. Returns their entries, the best first."""
        learned = self._inner.learn(recipes) if self._has_time() else []
        return _ranked([e for recipe in learned for e in self._score(recipe, self._probe)])

    def best_space(self, starts: list[Recipe]) -> Entry | None:
        data, options = self._inner.data, self._options
        if options.algorithm != "auto":
            return next(iter(self.enter(starts)), None)
        if data.schema.texts:
            return self._best_with_text(starts[-1])
        if _affords_trend(data) and _is_mixed(data) and self._may_learn_space:
            self._inner.by_log_loss = True
            plain = self.enter([self._inner.recipe("rank", EUCLIDEAN)])
            entries = _ranked(self._with_trend(plain) + plain)
            own = next((each for each in entries if each.recipe.scaling == "learned"), entries[0])
            if own.ties(entries[0]):
                return own
            return _ranked([*entries, self.best_metric(self.enter(starts))])[0]
        best = self.best_metric(self.enter(starts))
        if not (_affords_trend(data) and self._has_time()):
            return best
        if data.target.width > 2 and not self._inner.trees_help(best):
            return best
        return _ranked([best, *self._with_trend([best])])[0]

    def _best_with_text(self, start: Recipe) -> Entry:
        """No metric is learned: on sentence vectors, none repays its time."""
        self._inner.by_log_loss = len(self._inner.data.schema.features) > 1
        plain = self.enter([start])
        return _ranked(
            plain + (self._with_trend(plain) if _affords_trend(self._inner.data) else [])
        )[0]

    @property
    def _may_learn_space(self) -> bool:
        schema, options = self._inner.data.schema, self._options
        one_text = (
            len(schema.features) == len(schema.texts) == 1
        )  # with nothing to weigh it against
        return options.scaling == "auto" and options.pca is None and not one_text

    def _with_trend(self, rivals: list[Entry]) -> list[Entry]:
        """The `learned` space's entries, and the rivals' again if a trend may join them."""
        inner = self._inner
        joins = self._options.trend == "auto" and isinstance(self._probe, LocalRidgeClassifier)
        if not (self._has_time() and (joins or self._may_learn_space)):
            return []
        inner.learn_trend(joins=joins)
        self._progress.advance(0.8)
        learners = [EUCLIDEAN, *[_LINEAR] * (not joins)] if self._may_learn_space else []
        entries = self.enter([inner.recipe("learned", learner) for learner in learners])
        return entries + [e for r in rivals if joins for e in self._score(r.recipe, self._probe)]

    def best_metric(self, starts: list[Entry]) -> Entry:
        inner, entries = self._inner, starts[:_SCALINGS_KEPT]
        scalings = [entry.recipe.scaling for entry in entries]
        narrow = inner.width <= _WIDEST_FULL_MATRIX
        self._progress.advance(0.1)
        quick = self._suited(_QUICK if narrow else [_DIAGONAL])
        tried = self.enter([inner.recipe(scalings[0], learner) for learner in quick])
        if len(inner.data) >= _SMALL_TABLE:
            quick = [entry.recipe.learners[0] for entry in tried[:1]]
        entries += tried + self.enter(
            [inner.recipe(s, each) for each in quick for s in scalings[1:]]
        )
        self._progress.advance(0.45)
        if narrow:
            leading = _ranked(entries)[0].recipe.scaling
            entries += self.enter(
                [inner.recipe(leading, learner) for learner in self._suited(_SLOW)]
            )
        best, *others = _ranked(entries)
        # Which of several near equals leads is mostly chance, and their mean is the safer bet.
        equals = [e for e in others if e.recipe.scaling == best.recipe.scaling and e.ties(best)]
        parts = [entry.recipe.learners[0] for entry in [best, *equals][:_MOST_BLENDED]]
        mean = inner.recipe(best.recipe.scaling, *parts)
        return next(iter(self._score(mean, self._probe)), best) if equals else best

    def best_rule(self, probed: Entry) -> Entry:
        self._progress.advance(0.9)
        if not probed.trend_share:  # it has lost, and would only handicap each rule
            self._inner.drop_trend()
        entries = [*self._tuned(probed)] if self._tunable else []
        if self._fixed_k or not self._tunable:  # else a tuned `local_ridge` is seldom beaten
            for rule in self._options.rules().values():
                able = rule.takes_numbers or not self._inner.data.target.is_number
                if able and type(rule) is not type(self._probe):
                    entries += self._score(probed.recipe, rule)
        best, *others = _ranked([*entries, probed])
        if len(self._inner.data) >= _LARGE_TABLE:  # where the larger region is slow to answer
            quick = [e for e in (best, *others) if e.rule.settings().get("k") == _REGIONS[0]]
            return next((entry for entry in quick if entry.ties(best)), best)
        return best

    def warnings(self) -> Iterator[Notice]:
        for algorithm, reason in self._inner.failures.items():
            yield Notice("candidate_failed", f"The candidate {algorithm} was skipped: {reason}.")
        if self._progress.overdue:
            finding = "The search ran out of time, and took its best so far."
            remedy = Remedy("To allow it more", "time_budget")
            yield Notice.of("time_budget", finding, remedies=[remedy])

    def _tuned(self, probed: Entry) -> Iterator[Entry]:
        """The mean of the best two kernels, each at its best ridge, in each size of region."""
        recipe = probed.recipe
        names, sizes = _LEARNED_GRID if recipe.scaling == "learned" else (_KERNELS, _RIDGES)
        names, sizes = _TEXT_GRID if self._inner.data.schema.texts else (names, sizes)
        minor = probed.trend_share >= _MINOR_ROWS
        kernels, ridges = np.repeat(names, len(sizes)).tolist(), sizes * len(names)
        grid = self._local_ridge(k=self._k, kernel=kernels, ridge=ridges)
        by_kernel: dict[str, Entry] = {}
        for entry in _ranked(self._score(recipe, grid, apart=True)):
            by_kernel.setdefault(entry.rule.settings()["kernel"], entry)
        if minor:
            yield from by_kernel.values()
        elif best := [*by_kernel.values()][:_KERNELS_KEPT]:
            pairs: Any = {key: [getattr(entry.rule, key) for entry in best] for key in _PROBE}
            fixed, rows = self._fixed_k, len(self._inner.data)
            for k in [fixed] if fixed else sorted({min(k, rows) for k in _REGIONS}):
                yield from self._score(recipe, self._local_ridge(k=k, **pairs))

    def _score(
        self, recipe: Recipe, rule: NeighborClassifier, *, apart: bool = False
    ) -> list[Entry]:
        return self._inner.score(recipe, rule, apart=apart) if self._has_time() else []

    def _suited(self, learners: list[LearnerSpec]) -> list[LearnerSpec]:
        target = self._inner.data.target
        return [each for each in learners if target.task in LEARNERS[each.algorithm].tasks]

    def _has_time(self) -> bool:
        return not (self._inner.entries and self._progress.overdue)


def _is_mixed(data: Dataset) -> bool:
    """Whether some column has categories, dates or blanks, or only two values."""
    if not data.schema.all_numbers or np.isnan(data.values.dense).any():
        return True
    rows = data.values.dense[sample(len(data), 1000)]
    at_ends = (rows == rows.min(axis=0)) | (rows == rows.max(axis=0))
    return bool(np.any(at_ends.all(axis=0) & (np.ptp(rows, axis=0) > 0)))


def _consensus(data: Dataset) -> int | None:
    """Beside a class that dominates, near rows agree by chance, and far ones rank the rare one."""
    balanced = np.bincount(data.target.codes).max() <= _DOMINANT_SHARE * len(data)
    return _CONSENSUS if balanced and takes_shortcuts(data) else None


def _affords_trend(data: Dataset) -> bool:
    (rows, columns), classes = data.values.dense.shape, data.target.width
    most = _MOST_TREND_CLASSES * (2 if data.schema.texts else 1)
    if rows < _FEWEST_FOR_TREND or columns > _WIDEST_TREND or classes > most:
        return False
    return _is_mixed(data) or classes <= 2 or rows * columns * classes <= _MOST_TREND_WORK


def _ranked(entries: list[Entry]) -> list[Entry]:
    """In a tie the earlier one, which is the simpler."""
    return sorted(entries, key=lambda entry: entry.score)
