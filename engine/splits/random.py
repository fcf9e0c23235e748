"""Random splits. None parts a group, and none depends on the classes' names."""

import numpy as np

from engine._compute.arrays import Ints, codes_by_first_appearance, shuffled
from engine.splits.base import Split, SplitSummary, Splitter
from engine.tables import Dataset


class RandomSplitter(Splitter):
    def suits(self, data: Dataset) -> bool:
        return True

    def summary(self, held: Dataset) -> SplitSummary:
        return (
            SplitSummary("group", held.schema.group_column)
            if held.grouped
            else SplitSummary("random")
        )

    def hold_out(self, data: Dataset, share: float, seed: int) -> Split:
        """A share of the groups, drawn with no regard to their labels or sizes, so that they are
        like new ones. It takes one fewer only where it would otherwise leave a single class."""
        turns, strata = _turns(data, seed), data.target.strata
        last = turns.max()
        spared = turns[strata != strata[turns.argmin()]].min(initial=last)  # of a second class
        return Split.holding((turns > last - _units_to_hold(data, share)) & (turns != spared))

    def folds(self, data: Dataset, count: int, seed: int) -> list[Split]:
        """Groups are dealt out class by class, so that each fold gets its share of each."""
        turns = _turns(data, seed)
        first_rows = np.unique(turns, return_index=True)[1]
        order = np.argsort(codes_by_first_appearance(data.target.strata)[first_rows], kind="stable")
        dealt = (np.argsort(order) % count)[turns]
        return [Split.holding(dealt == fold) for fold in range(dealt.max() + 1)]

    def is_exchangeable(self, data: Dataset, held: Ints, share: float) -> bool:
        return len(np.unique(data.groups[held])) == _units_to_hold(data, share)


def _units_to_hold(data: Dataset, share: float) -> int:
    count = int(np.count_nonzero(np.bincount(data.target.units(data.groups))))
    least = 1 if share * len(data) >= 0.5 else 0
    return min(max(int(share * count + 0.5), least), count - 1)


def _turns(data: Dataset, seed: int) -> Ints:
    """For each row, its group's turn in a random order of the groups."""
    units = np.unique(data.target.units(data.groups), return_inverse=True)[1]
    return shuffled(units.max() + 1, seed)[units]
