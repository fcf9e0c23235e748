"""The rows that scored a model, and what they can promise about new ones."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import betainccinv

from engine._compute.arrays import Bools, Ints, sample
from engine.model.predictor import Fit, Fold, Predictor
from engine.tables import Dataset

MOST_SCORED = 50_000  # exact scoring grows with the square of a table's size
_MOST_CONFORMAL = 20_000


@dataclass(frozen=True, eq=False)
class Trial:
    """Held-out rows, and what was learned without them. `cv` makes one for each fold."""

    held: Dataset
    wrong: Bools  # for each of its `scored` rows; empty once the rows have been revised
    fit: Fit | None  # None where that is the served model's own
    future: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The numbers of the rows that came after the held ones, and so did not vote on them either."""

    @property
    def unseen(self) -> Ints:
        """The numbers of the rows that may not vote on the held ones."""
        return np.concatenate([self.held.numbers, self.future])

    @property
    def scored(self) -> Dataset:
        return self.held.take(sample(len(self.held), len(self.wrong) or MOST_SCORED))


@dataclass(frozen=True, eq=False)
class Holdout:
    trials: list[Trial]
    largest_group: int  # of the whole table, in rows
    random: bool  # whether the draw was blind to the labels and to the groups' sizes
    copies: bool = False  # the table repeats rows, which new rows cannot be assumed to do
    revised: bool = False  # the rows have changed since they were scored
    later: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # rows added or relabelled
    removed: int = 0
    forward: bool = False  # the held rows were later than those that were learned from

    @property
    def changed(self) -> int:
        """How many rows have. One that was replaced counts once."""
        return max(len(self.later), self.removed)

    @property
    def aside(self) -> list[Dataset]:
        """The rows that `refit: false` keeps from voting."""
        return [trial.held for trial in self.trials if trial.fit is None]

    @property
    def guaranteed(self) -> bool:
        return bool(self.aside) and self.random and not (self.revised or self.copies)

    @cached_property
    def conformal(self) -> list[Dataset]:
        """Each trial's rows, among which sets and novelty rank a new one."""
        parts = [trial.held for trial in self.trials]
        if self.guaranteed:
            parts = [held.take(independent_rows(held.groups, self.largest_group)) for held in parts]
        return [held.take(sample(len(held), _MOST_CONFORMAL // len(parts))) for held in parts]

    def judge(self, served: Predictor) -> Predictor:
        """The served rows, with folds that judge each by a metric that never saw it. A refitted
        metric saw them all, so the scored fit stands in: its folds judge the rows that it learned
        from, and its own metric the held-out ones."""
        if served.fit.folds:
            return served
        for trial in self.trials:
            if (fit := trial.fit) is not None:
                folds = [*fit.folds, Fold(fit.space, trial.held.numbers)]
                return Predictor(served.data, replace(fit, folds=folds))
        euclidean = Fold(served.fit.space.under(served.fit.space.baseline), served.data.numbers)
        return Predictor(served.data, replace(served.fit, folds=[euclidean]))


def independent_rows(groups: Ints, largest: int = 1) -> Ints:
    """Rows that are as good as independent draws: at most one of each group. A new row is likelier
    to come from a large group, so each is kept with a chance in proportion to its size."""
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(groups))
    _, firsts, sizes = np.unique(groups[shuffled], return_index=True, return_counts=True)
    return np.sort(shuffled[firsts[rng.random(len(sizes)) * sizes.max(initial=largest) < sizes]])


def clopper_pearson(errors: int, rows: int, delta: float) -> float:
    """The error rate above which so few errors in so many rows have probability below `delta`."""
    return 1.0 if errors == rows else float(betainccinv(errors + 1, rows - errors, delta))
