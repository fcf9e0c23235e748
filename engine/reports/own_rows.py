"""Recognising a model's own rows among those that are sent, even after a trip through float32."""

from dataclasses import replace

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.tables import Values


def restored(sent: Values, known: Values) -> Values:
    """With each cell that float32 cannot tell from a known value set to that value. Otherwise
    rounding would break the ties of a column with few values, all in one direction."""
    dense = sent.dense.copy()
    for cells, column in zip(dense.T, known.dense.T, strict=True):
        levels = np.unique(column)  # with any NaN last, where no number reaches it
        nearest = levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, cells)]
        np.copyto(cells, nearest, where=_single(cells) == _single(nearest))
    return replace(sent, dense=dense)


def row_keys(*parts: Values) -> list[Ints]:
    """For each part, a hash of each row, which equal rows share."""
    matrix = Values.concatenate(parts).comparable()
    keys = np.zeros(len(matrix), np.int64)
    for column in matrix.T:
        cells = np.where(np.isnan(column), np.nan, _single(column) + 0.0)  # one NaN, and one zero
        keys = (keys ^ keys >> 29) * 0x2545F4914F6CDD1D + cells.view(np.int32)
    return np.split(keys, np.cumsum([len(part) for part in parts[:-1]]))


def are_own(sent: Values, known: Values) -> bool:
    """Whether each sent row is a known one, and none is sent more often than it is known. Where
    most known rows recur, new ones would match by chance, so that shows nothing."""
    sent_keys, known_keys = row_keys(sent, known)
    if not np.isin(sent_keys, known_keys).all():
        return False
    keys, held = np.unique(known_keys, return_counts=True)
    times = np.bincount(np.searchsorted(keys, sent_keys), minlength=len(keys))
    return bool(np.all(times <= held) and 2 * np.sum(held == 1) > len(known))


def _single(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
