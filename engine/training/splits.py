"""Random splits. None parts a group, and none depends on the classes' names."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine._compute.arrays import Bools, Ints, codes_by_first_appearance
from engine.tables import Dataset, Pairs

_LONGEST_CHAIN = 0.1  # of the rows

Split = tuple[Ints, Ints]  # the rows to train on and the rows to score on, each in their own order


def split_by(scored: Bools) -> Split:
    return np.flatnonzero(~scored), np.flatnonzero(scored)


def groups_to_hold(data: Dataset, share: float) -> int:
    count = int(np.count_nonzero(np.bincount(_units(data))))
    return min(max(int(share * count + 0.5), share * len(data) >= 0.5), count - 1)


def hold_out(data: Dataset, share: float, seed: int) -> Split:
    """A share of the groups, drawn with no regard to their labels or sizes, so that they are like
    new ones. It takes one group fewer only where it would otherwise leave a single class."""
    turns, strata = _shuffled_groups(data, seed), data.target.strata
    second = turns[strata != strata[turns.argmin()]].min(
        initial=turns.max()
    )  # the turn that brings another class
    return split_by((turns > turns.max() - groups_to_hold(data, share)) & (turns != second))


def folds(data: Dataset, count: int, seed: int) -> list[Split]:
    """Groups are dealt out class by class, so that each fold gets its share of each. There are
    fewer than `count` folds only where there are fewer groups."""
    turns = _shuffled_groups(data, seed)
    first_rows = np.unique(turns, return_index=True)[1]
    order = np.argsort(codes_by_first_appearance(data.target.strata)[first_rows], kind="stable")
    dealt = (np.argsort(order) % count)[turns]
    return [split_by(dealt == fold) for fold in range(dealt.max() + 1)]


def _shuffled_groups(data: Dataset, seed: int) -> Ints:
    """For each row, its group's turn in a random order of the groups."""
    groups = np.unique(_units(data), return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(groups.max() + 1)[groups]


def _units(data: Dataset) -> Ints:
    """What no split parts. Paired rows stay together, so that no pair is lost, unless chains of
    pairs join much of the table."""
    if not isinstance(data.target, Pairs):
        return data.groups
    ends, size = data.groups[data.target.ends.T], data.groups.max() + 1
    links = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(size, size))
    units = connected_components(links, directed=False)[1][data.groups]
    return units if np.bincount(units).max() <= _LONGEST_CHAIN * len(data) else data.groups
