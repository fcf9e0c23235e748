"""Forward splits, which keep earlier rows and hold later ones. None parts a moment or a group."""

from itertools import pairwise

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.splits.base import Split, SplitSummary, Splitter
from engine.tables import Dataset, cell_of


class TimeSplitter(Splitter):
    inner_folds, is_forward = 3, True

    def suits(self, data: Dataset) -> bool:
        """Not where most rows share the last moment, or where every group is there from the start,
        so that none is later than the rest."""
        if data.schema.time_column is None:
            return False
        kept, held = self.hold_out(data, 0.2, seed=0)
        if not 0 < len(held) <= len(kept):
            return False
        return bool(data.times[held].min() > np.quantile(data.times[kept], 0.25))

    def summary(self, held: Dataset) -> SplitSummary:
        column = held.schema.time_place or 0
        feature, times = held.schema.features[column], held.values.dense[:, column]
        first = int(np.argmax(times == held.times.min()))  # whose own cell keeps its time zone
        return SplitSummary("time", feature.name, cell_of(feature, held.values.cell(first, column)))

    def hold_out(self, data: Dataset, share: float, seed: int) -> Split:
        nothing = Split.holding(np.zeros(len(data), bool))
        return next(iter(_blocks(data, [1 - share, 1])), nothing) if share else nothing

    def folds(self, data: Dataset, count: int, seed: int) -> list[Split]:
        """The latest comes first. Even the earliest learns from twice as many rows as it holds."""
        return _blocks(data, np.linspace(2 / (count + 2), 1, count + 1).tolist())[::-1]

    def trials(self, data: Dataset, share: float, count: int, seed: int) -> list[Split]:
        """There is only one latest share, so they divide it."""
        blocks = _blocks(data, np.linspace(1 - share, 1, count + 1).tolist())
        return blocks or [self.hold_out(data, share, seed)]

    def latest(self, data: Dataset, rows: Ints, count: int) -> Ints:
        by_time = rows[np.argsort(data.times[rows], kind="stable")]
        return np.sort(by_time[len(rows) - count :])


def _blocks(data: Dataset, shares: list[float]) -> list[Split]:
    """One split for each stretch between two of these shares of the rows, if it can be learned."""
    times = _first_times(data)
    moments, counts = np.unique(times, return_counts=True)
    before = np.append(0, np.cumsum(counts)) / len(times)  # the share of rows before each moment
    cuts = np.unique([np.abs(before - share).argmin() for share in shares])
    if len(cuts) == 1:  # the last moment alone has more than its share
        cuts = np.array([len(moments) - 1, len(moments)])
    starts, splits = np.append(moments, np.inf)[cuts], []
    for start, end in pairwise(starts):
        kept = np.flatnonzero(times < start)
        if data.target.take(kept).varies:
            splits.append(Split(kept, held=np.flatnonzero((start <= times) & (times < end))))
    return splits


def _first_times(data: Dataset) -> Floats:
    """For each row, the time of the first row of its group."""
    firsts = np.full(data.groups.max() + 1, np.inf)
    np.minimum.at(firsts, data.groups, data.times)
    return firsts[data.groups]
