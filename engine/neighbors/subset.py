"""Exact search among some of an index's rows."""

from dataclasses import replace

import numpy as np

from engine._compute.arrays import Bools, Floats, frozen
from engine._compute.lanes import padded_rows
from engine.neighbors.index import Index, Neighbors

_OWN_INDEX_SHARE = 0.03  # of the rows; with fewer, most blocks of the whole tree would hold none


class Subset:
    """A few rows get an index of their own. More stay in the whole tree, and are marked there as
    the one class that the search wants."""

    def __init__(self, index: Index, passing: Bools) -> None:
        self.count = int(np.count_nonzero(passing))
        self._rows = (
            np.flatnonzero(passing) if self.count <= _OWN_INDEX_SHARE * len(passing) else None
        )
        if self._rows is None:
            tree = index.layout.tree
            marks = frozen(padded_rows(passing[tree.rows], np.nan), np.float32)
            layout = replace(index.layout, tree=tree._replace(labels=marks))
            self._index = Index(index.points, index.labels, index.groups, layout)
        elif self.count:
            self._index = Index(index.points[self._rows])

    def nearest(self, queries: Floats, k: int) -> Neighbors:
        """`k` must be from 1 to `count`."""
        if self._rows is None:
            return self._index.nearest_of(queries, 1, k)
        places, distances = self._index.nearest(queries, k)
        return Neighbors(self._rows[places], distances)
