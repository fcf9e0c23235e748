"""Each term cut into a few bins, so that a tree finds its splits from histograms."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Ints

BINS = 256  # of a term, at most. The first is for blanks
_MAX_SAMPLE = 200_000  # rows that place the edges


class Bins(NamedTuple):
    codes: NDArray[np.uint8]  # (rows, terms)
    starts: Ints  # where each term's bins begin in a histogram, and then its length
    edges: Floats  # for each bin of a quantity, the greatest position that falls in it
    quantities: int  # the terms after these have levels, and a bin for each

    @staticmethod
    def of(positions: Floats, quantities: int) -> "Bins":
        codes, edges = np.empty(positions.shape, np.uint8), []
        for term, column in enumerate(positions.T):
            blank = np.isnan(column)
            known = column[~blank]
            if term < quantities:
                between = _edges(known[:: 1 + len(known) // _MAX_SAMPLE])
            else:
                between = np.arange(min(known.max(initial=0), BINS - 2)) + 0.5
            codes[:, term] = np.where(blank, 0, 1 + np.searchsorted(between, column))
            edges.append(np.r_[-np.inf, between, np.inf])
        starts = np.cumsum([0, *map(len, edges)])
        return Bins(codes, starts, np.concatenate([[], *edges]), quantities)

    def take(self, rows: Ints) -> "Bins":
        return self._replace(codes=self.codes[rows])


def _edges(known: Floats) -> Floats:
    """Halfway between two values. Most lie at quantiles of the rows, and the rest at those of the
    distinct values, which keeps a thin tail from becoming one bin."""
    distinct, counts = np.unique(known, return_counts=True)
    between = distinct[:-1] / 2 + distinct[1:] / 2
    if len(between) <= BINS - 2:
        return between
    shares = np.cumsum(counts[:-1]) / len(known)
    by_rows = np.searchsorted(shares[:-1], np.linspace(0, 1, 3 * BINS // 4 + 1)[1:-1])
    by_values = np.linspace(0, len(between) - 1, BINS // 4 - 1).astype(np.int64)
    return between[np.union1d(by_rows, by_values)]
