"""The trend's boosted trees: which kinds are grown, how fast, and when they stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from typing import NamedTuple, Self

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine._compute.threads import parallel_map
from engine.trends.additive import AdditiveFit
from engine.trends.boosting import Booster
from engine.trends.component import Attribution, Inputs, Problem
from engine.trends.forest import Forest
from engine.trends.growing import Growth
from engine.trends.shapley import add_shapley_values

# Each split grows both kinds. Greedy trees find small pockets, and symmetric ones carry a threshold
# across the whole table. Both see every row: the few beside a threshold are the ones that place it.
KINDS = [
    Growth(
        symmetric=False,
        rate=0.1,
        max_leaves=24,
        max_depth=7,
        min_rows=4.0,
        leaf_penalty=1.0,
        tree_share=0.85,
        split_share=0.6,
    ),
    Growth(
        symmetric=True,
        rate=0.15,
        max_leaves=64,
        max_depth=6,
        leaf_penalty=1.0,
        noise=0.5,
        split_share=0.5,
    ),
]
_MAX_CLASSES = 24  # that get trees, since each has its own
_MAX_ROUNDS, _PATIENCE = 1000, 20
_MAX_TREES = 4000  # so above four classes there are fewer rounds, and longer steps
_MORE_ROUNDS = 1.3  # on all the rows, than on the folds that held some
_USUAL_WORK = 20_000  # rows × outputs, past which longer steps save time and cost little
_USUAL_CELLS = 250_000  # rows × terms, past which each tree sees fewer of the terms
_TREE_OVERHEAD = 10_000  # the fixed cost of a tree, in rows
_MIN_GAIN_FAST = 2.5e-5  # the share of all the gain so far that a round of a fast fit must add
# On few rows a tree costs by its leaves, and a fast fit loses little by fewer and smaller trees.
_SMALL_TABLES = range(1201, 5000)  # rows
_SMALL_LEAVES, _SMALL_DEPTH, _SMALL_SPEED, _SMALL_MIN_GAIN = 16, 4, 1.6, 2e-4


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
    (kept, held), width = problem.splits[fold], problem.outputs.shape[1]
    scores, head_start = np.tile(problem.intercept, (len(problem.outputs), 1)), np.zeros(width)
    grown, speed = _outputs_with_trees(problem), _speed(problem, len(kept))
    if additive is not None:
        head_start += problem.link.head_starts[kind]
        head_start[_classes_without_trees(problem)] = 1
        scores += head_start * (additive.models[fold].scores(additive.problem.design) - scores)

    booster = Booster(
        bins=problem.bins.take(kept),
        link=problem.link,
        outputs=problem.outputs[kept],
        scores=scores[kept],
        weights=problem.weights(kept),
        grown=grown,
        growth=_growth(problem, KINDS[kind], speed),
        max_rounds=rounds or min(_MAX_ROUNDS, _MAX_TREES // len(grown)),
        seed=fold,
    )
    if rounds is None:
        rounds = _best_round(booster, problem, held, scores[held], speed)
    else:
        rounds = max(takewhile(lambda _: not problem.overdue(), booster), default=0)

    forest, scores = booster.forest(rounds), scores[held]
    forest.add_to(scores, problem.positions[held])
    return Boosted(forest, rounds, booster.gains(rounds), scores=scores, head_start=head_start)


def _best_round(
    booster: Booster, problem: Problem, held: Ints, scores: Floats, speed: float
) -> int:
    patience = round(_PATIENCE / speed) if problem.fast else _PATIENCE
    min_gain, losses = _MIN_GAIN_FAST if problem.fast else 0, []
    if _is_small_and_fast(problem):
        min_gain = _SMALL_MIN_GAIN
    positions, outputs = np.ascontiguousarray(problem.positions[held]), problem.outputs[held]
    for _ in booster:
        booster.add_latest_to(scores, positions)
        losses.append(problem.link.loss(scores, outputs)[0])
        if _has_levelled(losses, patience, min_gain) or problem.overdue():
            break
    return 1 + int(np.argmin(losses))


def _has_levelled(losses: list[float], rounds: int, min_gain: float) -> bool:
    """Where classes hardly overlap, the loss would go on creeping down for hundreds of rounds."""
    needed = min_gain * rounds * (losses[0] - min(losses))
    return min(losses[-rounds:]) >= min(losses[:-rounds], default=np.inf) - needed


def _growth(problem: Problem, kind: Growth, speed: float) -> Growth:
    share = float(np.clip(np.sqrt(_USUAL_CELLS / problem.positions.size), 0.55, 1))
    growth = kind._replace(rate=kind.rate * speed, tree_share=kind.tree_share * share)
    if not _is_small_and_fast(problem):
        return growth
    depth = _SMALL_DEPTH if kind.symmetric else kind.max_depth
    return growth._replace(max_leaves=_SMALL_LEAVES, max_depth=depth)


def _is_small_and_fast(problem: Problem) -> bool:
    return problem.fast and len(problem.outputs) in _SMALL_TABLES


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


def _outputs_with_trees(problem: Problem) -> Ints:
    """Of two classes, only the second needs any."""
    outputs = np.arange(problem.outputs.shape[1])
    return outputs[1:] if len(outputs) == 2 else np.delete(outputs, _classes_without_trees(problem))


def _classes_without_trees(problem: Problem) -> Ints:
    """The rarest. Among equals, the order of the rows decides, since the names must not."""
    outputs = problem.outputs
    return np.lexsort([outputs.argmax(axis=0), -outputs.sum(axis=0)])[_MAX_CLASSES:]
