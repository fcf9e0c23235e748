"""Random splits. None parts a group, and none depends on the classes' names."""

import numpy as np

from engine.arrays import Bools, Ints, codes_by_first_appearance
from engine.tables import Dataset

Split = tuple[Ints, Ints]  # the rows to train on and the rows to score on, each in their own order


def split_by(scored: Bools) -> Split:
    return np.flatnonzero(~scored), np.flatnonzero(scored)


def hold_out(data: Dataset, share: float, seed: int) -> Split:
    """The draw is not stratified, because the binomial bound needs independent rows. One group of
    each class always stays for training."""
    turns = _shuffled_groups(data, seed)
    sizes, first_turns = np.bincount(turns), np.full(len(data.classes), len(data))
    np.minimum.at(first_turns, data.labels, turns)
    spare = np.setdiff1d(np.arange(len(sizes)), first_turns)[::-1]
    wanted = np.cumsum(sizes[spare]) - sizes[spare] / 2 <= share * len(data)
    wanted[:1] |= share * len(data) >= 0.5  # even where one group is far more than the share
    return split_by(np.isin(turns, spare[wanted]))


def folds(data: Dataset, count: int, seed: int) -> list[Split]:
    """Groups are dealt out class by class, so that each fold gets its share of each. There are
    fewer than `count` folds only where there are fewer groups."""
    turns = _shuffled_groups(data, seed)
    first_rows = np.unique(turns, return_index=True)[1]
    order = np.argsort(codes_by_first_appearance(data.labels)[first_rows], kind="stable")
    dealt = (np.argsort(order) % count)[turns]
    return [split_by(dealt == fold) for fold in range(dealt.max() + 1)]


def sample(rows: int, most: int, seed: int = 0) -> Ints:
    """At most `most` of that many rows, in their own order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def one_per_group(groups: Ints) -> Ints:
    """A random row of each group. Unlike all the rows, these are independent."""
    shuffled = np.random.default_rng(0).permutation(len(groups))
    return np.sort(shuffled[np.unique(groups[shuffled], return_index=True)[1]])


def _shuffled_groups(data: Dataset, seed: int) -> Ints:
    """For each row, its group's turn in a random order of the groups."""
    groups = np.unique(data.groups, return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
