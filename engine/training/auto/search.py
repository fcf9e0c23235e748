"""The order in which `auto` tries things: scalings, metrics, their means, and last the rule."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np

from engine.model.options import MethodOptions
from engine.model.outcome import Candidate
from engine.rules import LocalRidgeClassifier, NeighborClassifier
from engine.rules.local_ridge import Kernel
from engine.spaces import EUCLIDEAN, LearnerSpec, Recipe, ScalingName
from engine.tables import Dataset, Notice
from engine.training.auto.inner_folds import Entry, InnerFolds
from engine.training.progress import Progress

_SCALINGS: list[ScalingName] = ["range", "uniform", "rank"]
_SCALINGS_KEPT = 2
_DIAGONAL = LearnerSpec("agop", {"rounds": 2, "diagonal": True})
_QUICK = [LearnerSpec("agop", {"rounds": 1}), _DIAGONAL, LearnerSpec("rca", {"shrinkage": 0.1})]
_SLOW = [LearnerSpec("nca"), LearnerSpec("agop", {"rounds": 3})]  # under the leading scaling alone
_WIDEST_FULL_MATRIX = 1024
_SMALL_TABLE = 1000  # rows, below which candidates are judged in the larger region
_PROBE: dict[str, Any] = {"kernel": ["manhattan", "smooth"], "ridge": [0.05, 0.5]}
_KERNELS, _RIDGES, _REGIONS = get_args(Kernel), [0.003, 0.05, 0.5, 4.0], [96, 256]
_MOST_BLENDED = 4
_KERNELS_KEPT = 2


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    classifier: str
    rule: NeighborClassifier
    selection: list[Candidate] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


def choose(data: Dataset, options: MethodOptions, progress: Progress) -> Choice:
    """The first candidate is always scored. Each later one is tried only while there is time."""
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
    if not inner.folds or not (starts := search.enter([inner.recipe(s, first) for s in scalings])):
        return replace(plain, warnings=list(search.warnings()))
    best = search.best_metric(starts) if automatic else starts[0]
    best = search.best_rule(best)
    selection = [entry.candidate(chosen=entry is best) for entry in inner.entries]
    return Choice(best.recipe, best.classifier, best.rule, selection, list(search.warnings()))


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
            k = self._fixed_k or min(rows, _REGIONS[rows < _SMALL_TABLE])
            self._probe = LocalRidgeClassifier(k=k, **_PROBE)

    def enter(self, recipes: list[Recipe]) -> list[Entry]:
        """Learn and score recipes of one learner. Returns their entries, the best first."""
        learned = self._inner.learn(recipes) if self._has_time() else []
        return _ranked([e for recipe in learned for e in self._score(recipe, self._probe)])

    def best_metric(self, starts: list[Entry]) -> Entry:
        inner, entries = self._inner, starts[:_SCALINGS_KEPT]
        scalings = [entry.recipe.scaling for entry in entries]
        narrow = inner.width <= _WIDEST_FULL_MATRIX
        self._progress.advance(0.1)
        quick = _QUICK if narrow else [_DIAGONAL]
        entries += self.enter([inner.recipe(s, learner) for learner in quick for s in scalings])
        self._progress.advance(0.45)
        if narrow:
            leading = _ranked(entries)[0].recipe.scaling
            entries += self.enter([inner.recipe(leading, learner) for learner in _SLOW])
        best, *others = _ranked(entries)
        # Which of several near equals leads is mostly chance, and their mean is the safer bet.
        equals = [e for e in others if e.recipe.scaling == best.recipe.scaling and e.ties(best)]
        parts = [entry.recipe.learners[0] for entry in [best, *equals][:_MOST_BLENDED]]
        mean = inner.recipe(best.recipe.scaling, *parts)
        return next(iter(self._score(mean, self._probe)), best) if equals else best

    def best_rule(self, probed: Entry) -> Entry:
        self._progress.advance(0.9)
        entries = [*self._tuned(probed.recipe)] if self._tunable else []
        if self._fixed_k or not self._tunable:  # else a tuned `local_ridge` is seldom beaten
            for rule in self._options.rules().values():
                if type(rule) is not type(self._probe):
                    entries += self._score(probed.recipe, rule)
        return _ranked([*entries, probed])[0]

    def warnings(self) -> Iterator[Notice]:
        for algorithm, reason in self._inner.failures.items():
            yield Notice("candidate_failed", f"The candidate {algorithm} was skipped: {reason}.")
        if self._progress.overdue:
            detail = "The search ran out of time, and took its best so far. Raise `time_budget`."
            yield Notice("time_budget", detail)

    def _tuned(self, recipe: Recipe) -> Iterator[Entry]:
        """The mean of the best two kernels, each at its best ridge, in each size of region."""
        kernels, ridges = np.repeat(_KERNELS, len(_RIDGES)).tolist(), _RIDGES * len(_KERNELS)
        grid = LocalRidgeClassifier(k=self._probe.settings()["k"], kernel=kernels, ridge=ridges)
        by_kernel: dict[str, Entry] = {}
        for entry in _ranked(self._score(recipe, grid, apart=True)):
            by_kernel.setdefault(entry.rule.settings()["kernel"], entry)
        if best := [*by_kernel.values()][:_KERNELS_KEPT]:
            pairs: Any = {key: [getattr(entry.rule, key) for entry in best] for key in _PROBE}
            fixed, rows = self._fixed_k, len(self._inner.data)
            for k in [fixed] if fixed else sorted({min(k, rows) for k in _REGIONS}):
                yield from self._score(recipe, LocalRidgeClassifier(k=k, **pairs))

    def _score(
        self, recipe: Recipe, rule: NeighborClassifier, *, apart: bool = False
    ) -> list[Entry]:
        return self._inner.score(recipe, rule, apart=apart) if self._has_time() else []

    def _has_time(self) -> bool:
        return not (self._inner.entries and self._progress.overdue)


def _ranked(entries: list[Entry]) -> list[Entry]:
    """In a tie the earlier one, which is the simpler."""
    return sorted(entries, key=lambda entry: entry.score)
