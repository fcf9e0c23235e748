"""The ways to split rows. One is chosen for a table, and makes every split of it: the hold-out,
the folds of `cv`, of `auto`, of the trend and of calibration, and those of a comparison."""

from engine.splits.base import Split, SplitSummary, Splitter
from engine.splits.random import RandomSplitter
from engine.splits.time import TimeSplitter
from engine.tables import Dataset

SPLITTERS: list[Splitter] = [TimeSplitter(), RandomSplitter()]
"""The first that suits a table is its splitter."""


def splitter_for(data: Dataset) -> Splitter:
    return next(splitter for splitter in SPLITTERS if splitter.suits(data))


__all__ = ["Split", "SplitSummary", "Splitter", "splitter_for"]
