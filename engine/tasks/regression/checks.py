"""Checks that concern numbers."""

import numpy as np

from engine._compute.arrays import Floats
from engine.reports.checks.leak import ENOUGH_PAIRS, Column
from engine.tables import Labels

_NEARLY = 0.08  # of the gaps that chance would give
_AGREEING = 0.93  # of the pairs. Each wrong cell spoils two


def gives_label(y: Labels, column: Column) -> bool:
    """Whether rows that are adjacent in the column's order have nearly the same label: all of them,
    or all but a few. The rows are shuffled, so their own order gives the gaps of chance."""
    if len(column.label_gaps) < 2 * ENOUGH_PAIRS:
        return False
    gaps, by_chance = column.label_gaps, np.diff(y.truth)
    if _size(gaps) <= _NEARLY * _size(by_chance):
        return True
    is_mostly_one_value = _size(by_chance, 0.8) == 0  # then any column fits all but a few
    is_close = _size(gaps, _AGREEING) < _NEARLY / 4 * _size(by_chance, _AGREEING)
    return is_close and not is_mostly_one_value


def _size(gaps: Floats, share: float = 1) -> float:
    """The root mean square of that share of them, from the smallest."""
    return float(np.sqrt(np.sort(gaps**2)[: round(share * len(gaps))].mean()))
