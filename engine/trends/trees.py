"""Boosted trees, which LightGBM grows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from engine._compute.arrays import Floats
from engine._compute.threads import parallel_map
from engine.trends.additive import AdditiveFit
from engine.trends.component import Attribution, Inputs, Problem
from engine.trends.forest import LEVELS, Forest
from engine.trends.lightgbm_export import export_forest
from engine.trends.objectives import Objective, classes_without_trees
from engine.trends.shapley import add_shapley_values

# Each split grows both kinds. Greedy trees find sharp thresholds, and randomised ones find smooth
# interactions. Both see every row: the few that lie beside a threshold are the ones that place it.
KINDS: list[dict[str, Any]] = [
    {
        "learning_rate": 0.1,
        "num_leaves": 24,
        "max_depth": 7,
        "feature_fraction": 0.85,
        "feature_fraction_bynode": 0.6,
        "min_data_in_leaf": 4,
        "min_data_per_group": 40,
        "max_bin": 255,
        "min_data_in_bin": 1,
    },
    {
        "extra_trees": True,
        "learning_rate": 0.15,
        "num_leaves": 20,
        "feature_fraction": 1,
        "min_data_in_leaf": 3,
        "min_data_per_group": 10,
        "max_bin": 127,
    },
]
_SHARED = {
    "lambda_l2": 3,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,  # the folds share the cores, and OpenMP's threads would not survive a fork
    "verbose": -1,
}
_MAX_ROUNDS, _PATIENCE = 1000, 20
_MAX_TREES = 4000  # so above four classes there are fewer rounds, and longer steps
_MORE_ROUNDS = 1.3  # on all the rows, than on the folds that held some
_USUAL_WORK = 20_000  # rows × outputs, past which longer steps save time and cost little
_USUAL_CELLS = 250_000  # rows × terms, past which each tree sees fewer of the terms
_TREE_OVERHEAD = 10_000  # the fixed cost of a tree, in rows
_MIN_GAIN_FAST = 2.5e-5  # the share of all the gain so far that a round of a fast fit must add
# On few rows a tree costs by its leaves, and a fast fit loses little by fewer and smaller trees.
_SMALL_TABLES = range(1201, 5000)  # rows
_SMALL_LEAVES, _SMALL_SPEED, _SMALL_MIN_GAIN = 12, 1.6, 2e-4


@dataclass(frozen=True, eq=False)
class Trees:
    forest: Forest

    @property
    def name(self) -> str | None:
        return "trees" if len(self.forest.trees) else None

    def add_to(self, scores: Floats, inputs: Inputs) -> None:
        self.forest.add_to(scores, inputs.positions)

    def attribute(self, parts: Floats, inputs: Inputs, attribution: Attribution) -> None:
        background, columns, _ = attribution
        add_shapley_values(parts, inputs.positions, background, columns, *self.forest.arrays)


class Boosted(NamedTuple):
    forest: Forest
    rounds: int
    gains: Floats  # by term
    scores: Floats  # of its split's held rows, with those that it started from
    head_start: Floats  # by output: the share of the additive model that it started from


@dataclass(frozen=True, eq=False)
class TreeFit:
    """One part for each of the `KINDS`, or none where the only terms are the lengths of texts."""

    problem: Problem
    boosted: list[Boosted]  # split by split, and within a split by kind

    @classmethod
    def of(cls, problem: Problem, additive: AdditiveFit, done: Sequence[Boosted] = ()) -> Self:
        """The first ones may be `done` already."""
        if problem.positions.shape[1] <= len(problem.data.schema.texts):
            return cls(problem, [])
        held = [fold for fold, split in enumerate(problem.splits) if len(split.held)]
        jobs = list(product(held, range(len(KINDS))))[len(done) :]
        boosted = [*done, *parallel_map(lambda job: boost(problem, *job, additive), jobs)]

        def on_all_rows(kind: int) -> Boosted:
            stops = [each.rounds for each in boosted[kind :: len(KINDS)]]
            return boost(problem, len(held), kind, additive, round(_MORE_ROUNDS * np.mean(stops)))

        has_last = len(held) < len(problem.splits)
        return cls(
            problem, boosted + parallel_map(on_all_rows, range(len(KINDS) if has_last else 0))
        )

    @property
    def scores(self) -> list[Floats]:
        by_kind = [self.boosted[kind :: len(KINDS)] for kind in range(len(KINDS))]
        intercept = self.problem.intercept
        return [np.vstack([each.scores for each in own]) - intercept for own in by_kind if own]

    def weighted(self, fold: int, weights: Floats) -> tuple[Trees, float]:
        """Without their `head_start`."""
        return Trees(Forest.join([each.forest for each in self._of_fold(fold)], weights)), 0.0

    def head_start(self, fold: int, weights: Floats) -> Floats:
        """By output: the weight of the additive model within these parts."""
        return weights @ np.array([each.head_start for each in self._of_fold(fold)])

    def gains(self, fold: int) -> Floats:
        """Each term's share of the greedy trees' gain."""
        own = self._of_fold(fold)
        gains = own[0].gains if own else np.zeros(self.problem.positions.shape[1])
        return gains / (gains.sum() or 1)

    def _of_fold(self, fold: int) -> list[Boosted]:
        return self.boosted[fold * len(KINDS) : (fold + 1) * len(KINDS)]


def boost(
    problem: Problem,
    fold: int,
    kind: int,
    additive: AdditiveFit | None = None,
    rounds: int | None = None,
) -> Boosted:
    """For that many `rounds`, or until the split's held rows stop it."""
    import lightgbm  # slow to import, and no process that only predicts needs it

    (kept, held), width = problem.splits[fold], problem.outputs.shape[1]
    scores, head_start = np.tile(problem.intercept, (len(problem.outputs), 1)), np.zeros(width)
    if additive is not None:
        head_start += problem.link.head_starts[kind]
        head_start[classes_without_trees(problem)] = 1
        scores += head_start * (additive.models[fold].scores(additive.problem.design) - scores)

    objective, speed = Objective.of(problem, kept, scores), _speed(problem, len(kept))
    settings = _SHARED | KINDS[kind] | objective.settings | {"seed": fold}
    settings["learning_rate"] *= speed * problem.link.step_factor
    settings["feature_fraction"] *= np.clip(np.sqrt(_USUAL_CELLS / problem.positions.size), 0.55, 1)
    if _is_small_and_fast(problem):
        settings["num_leaves"] = _SMALL_LEAVES
    rows, first_level = problem.positions.copy(), len(problem.terms.quantities)
    np.minimum(rows[:, first_level:], LEVELS - 1, out=rows[:, first_level:])
    levels: Any = list(range(first_level, rows.shape[1]))
    training = lightgbm.Dataset(
        rows[kept],
        **objective.fields,
        weight=problem.weights(kept),
        categorical_feature=levels,
        params=settings,
    )
    booster = lightgbm.Booster(settings, training)
    if rounds is None:
        judge = Objective.of(problem, held, scores)
        validation = training.create_valid(rows[held], **judge.fields, params=settings)
        rounds = _best_round(booster.add_valid(validation, "held"), objective, judge, speed)
    else:
        for _ in range(rounds):
            if objective.grow(booster) or problem.overdue():
                break

    forest, scores = export_forest(booster, rounds, objective.grown.tolist()), scores[held]
    forest.add_to(scores, problem.positions[held])
    gains = booster.feature_importance("gain", rounds)
    return Boosted(forest, rounds, gains=gains, scores=scores, head_start=head_start)


def _best_round(booster: Any, objective: Objective, judge: Objective, speed: float) -> int:
    problem = objective.problem
    patience = round(_PATIENCE / speed) if problem.fast else _PATIENCE
    min_gain, losses = _MIN_GAIN_FAST if problem.fast else 0, list[float]()
    if _is_small_and_fast(problem):
        min_gain = _SMALL_MIN_GAIN
    while len(losses) < min(_MAX_ROUNDS, _MAX_TREES // len(objective.grown)):
        exhausted = objective.grow(booster)
        losses.append(judge.loss(booster))
        if exhausted or _has_levelled(losses, patience, min_gain) or problem.overdue():
            break
    return 1 + int(np.argmin(losses))


def _speed(problem: Problem, rows: int) -> float:
    """The factor on the learning rate, which grows with the work of a round."""
    width = problem.outputs.shape[1]
    if problem.fast and width > 2:
        return float(np.clip(np.sqrt((rows + _TREE_OVERHEAD) * width / _USUAL_WORK), 1, 2.5))
    if _is_small_and_fast(problem):
        return _SMALL_SPEED
    trees_a_round = width if width > 2 else 1
    work = trees_a_round * max(rows / _USUAL_WORK, _MAX_ROUNDS / _MAX_TREES)
    return float(np.clip(np.sqrt(work), 1, 2))


def _is_small_and_fast(problem: Problem) -> bool:
    return problem.fast and len(problem.outputs) in _SMALL_TABLES


def _has_levelled(losses: list[float], rounds: int, min_gain: float) -> bool:
    """Where classes hardly overlap, the loss would go on creeping down for hundreds of rounds."""
    needed = min_gain * rounds * (losses[0] - min(losses))
    return min(losses[-rounds:]) >= min(losses[:-rounds], default=np.inf) - needed
