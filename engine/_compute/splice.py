"""Editing a large matrix in one copy, which is most of the work of revising a large model."""

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine._compute.threads import in_parallel


def spliced(matrix: Floats, kept: Ints, more: Floats) -> Floats:
    """The `kept` rows, which must be in their own order, and then `more`."""
    both = np.empty((len(kept) + len(more), matrix.shape[1]))
    both[len(kept) :] = more

    def copy(at: slice) -> None:
        first, last = kept[at][[0, -1]]
        unbroken = last - first == at.stop - at.start - 1
        both[at] = matrix[first : last + 1] if unbroken else matrix[kept[at]]

    in_parallel(copy, len(kept), 8192)
    return both
