"""The ends of a label's range: the bounds that it keeps to, and the values too wild to be true."""

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.tables.columns.roles import words_of

_SHARE_WORDS = {"share", "fraction", "proportion", "probability", "percent", "percentage", "pct"}
_PILE = 0.01  # of the rows, which a quantity with no ceiling would hardly put on its maximum
_MAX_WILD, _ROWS_PER_WILD = 5, 100
_TAIL, _MIN_TAIL = 30, 10  # labels that show how heavy the tail is
_MIN_FACTOR, _MIN_SPACINGS = 10, 7


def bounds_of(labels: Floats, name: str) -> Floats:
    """A label keeps its sign, and a share stays within 1 or 100."""
    low, high = labels.min(), labels.max()
    if low < 0:
        return np.array([-np.inf, 0 if high <= 0 else np.inf])
    whole = 1 if high <= 1 else 100
    piles_up = np.sum(labels == whole) >= max(3, _PILE * len(labels))
    is_named = name.endswith("%") or not _SHARE_WORDS.isdisjoint(words_of(name)[-1:])
    is_share = whole / 2 < high <= whole and (piles_up or is_named)
    return np.array([0, whole if is_share else np.inf])


def wild_rows(labels: Floats, features: Floats) -> Ints:
    """The few whose labels lie further beyond all the others than the table's own tail allows."""
    centred = labels - np.median(labels)
    sides = [_beyond_tail(centred), _beyond_tail(-centred)]
    unexplained = [rows for rows in sides if not _stand_apart(features, rows)]
    return np.sort(np.concatenate([sides[0][:0], *unexplained]))


def _beyond_tail(sizes: Floats) -> Ints:
    """In a Pareto tail, the i-th gap between the logarithms of the largest values, times i, is
    exponential, and Hill's estimator gives its mean. A gap of seven means is one in 500."""
    order = np.argsort(-sizes)[: min(_MAX_WILD + _TAIL, np.count_nonzero(sizes > 0) * 3 // 4)]
    logs = np.log(sizes[order])
    for count in range(min(_MAX_WILD, len(sizes) // _ROWS_PER_WILD + 1), 0, -1):
        tail = logs[count:]
        if len(tail) >= _MIN_TAIL:
            gap, hill = logs[count - 1] - tail[0], np.mean(tail[:-1] - tail[-1])
            if gap > max(np.log(_MIN_FACTOR), _MIN_SPACINGS * hill):
                return order[:count]
    return order[:0]


def _stand_apart(features: Floats, rows: Ints) -> bool:
    """Whether some column has these rows nearly to themselves, and so may explain their labels."""
    if len(rows) < 2:
        return False
    among = (features >= features[rows].min(axis=0)) & (features <= features[rows].max(axis=0))
    counts = among.sum(axis=0)
    return bool(np.any((counts >= len(rows)) & (counts <= len(rows) + 1)))
