"""Recognising a model's own rows among those that are sent, even after a trip through float32."""

from dataclasses import replace

import numpy as np
from scipy import stats

from engine._compute.arrays import Bools, Floats, Ints
from engine.tables import Dataset, Values

_RARE = 0.02  # the chance that a new row equals a known one, below which no match is put down to it
_LEVEL = 0.001  # the chance of taking new rows for known ones, where they often match
_MIN_RUN = 10  # changes of row, in the table's own order, which chance does not repeat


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
        keys = _mixed(keys, column)
    return np.split(keys, np.cumsum([len(part) for part in parts[:-1]]))


def are_own(sent: Values, known: Dataset) -> bool:
    """Whether each sent row is a known one, and none is sent more often than it is known."""
    keys, known_keys = row_keys(sent, known.values)
    if not _within_count(keys, known_keys).all():
        return False
    return bool(_own(keys, known_keys, known.task.with_copies_grouped(known).groups).all())


def seen(sent: Dataset, known: Dataset) -> Bools:
    """Which of these labelled rows are known ones, rather than new ones that are equal to them."""
    return _repeated(sent, known) & ~_of_new_subjects(sent, known)


def _of_new_subjects(sent: Dataset, known: Dataset) -> Bools:
    if sent.group_names is None or known.group_names is None:
        return np.zeros(len(sent), bool)
    codes = known.group_names.followed_by(sent.group_names).codes()
    own = codes[len(known.group_names.named) + sent.numbers]
    return sent.group_names.named[sent.numbers] & ~np.isin(own, codes[known.numbers])


def _repeated(sent: Dataset, known: Dataset) -> Bools:
    nothing = np.zeros(len(sent), bool)
    if not _may_match(sent.values, known.values):
        return nothing
    keys, known_keys = row_keys(sent.values, known.values)
    labelled = _mixed(keys, sent.y.truth_as_in(known.target))
    known_labelled = _mixed(known_keys, known.y.truth)
    matches, groups = np.isin(keys, known_keys), known.task.with_copies_grouped(known).groups
    if _recurrence(known_keys, groups) <= _RARE:
        # Picking rows by label would bias a score. But if most labels differ, all are new outcomes.
        is_repeat = 2 * np.isin(labelled, known_labelled).sum() < matches.sum()
        return nothing if is_repeat else matches
    same = _same_by_name(sent, known, labelled, known_labelled)
    return same if same.any() else _own(labelled, known_labelled, groups)


def _own(keys: Ints, known_keys: Ints, groups: Ints) -> Bools:
    """In a table of few values new rows match by chance, but seldom the rows that it has only once.
    Those that it has twice tell how seldom (Good and Turing)."""
    if _recurrence(known_keys, groups) <= _RARE:
        return np.isin(keys, known_keys)
    distinct, counts = _group_counts(known_keys, groups)
    twice = stats.gamma.ppf(0.95, np.sum(counts == 2) + 1)  # an upper bound on their usual number
    chance = min(1, 2 * twice / counts.sum())
    hits = np.isin(distinct[counts == 1], keys).sum()
    is_chance = stats.binom.sf(hits - 1, len(keys), chance) > _LEVEL
    return _within_count(keys, known_keys) & ~is_chance


def _same_by_name(sent: Dataset, known: Dataset, keys: Ints, known_keys: Ints) -> Bools:
    """The rows that equal the known row with their id, or without ids the one in their place. Two
    files may each count from 1, so that shows nothing unless nearly all such rows are equal."""
    names, known_names, min_changes = sent.numbers, known.numbers, _MIN_RUN
    if sent.ids is not None and known.ids is not None:
        codes = known.ids.followed_by(sent.ids).codes()
        names, known_names = codes[len(known.ids.named) + sent.numbers], codes[known.numbers]
        min_changes = 0
    same = np.isin(_mixed(keys, names), _mixed(known_keys, known_names))
    agree = same.sum() >= 0.95 * np.isin(names, known_names).sum()
    return same & agree & (np.count_nonzero(np.diff(keys[same])) >= min_changes)


def _may_match(sent: Values, known: Values) -> bool:
    """A quick look, which spares feedback the hashing of a large table."""
    rows = np.arange(len(known))
    for at in set(range(sent.width)) - known.blocks.keys():
        rows = rows[np.isin(_bits(known.dense[rows, at]), _bits(sent.dense[:, at]))]
    return len(rows) > 0


def _recurrence(keys: Ints, groups: Ints) -> float:
    """The share of rows that equal one of another group. Mere copies are all in one group."""
    _, counts = _group_counts(keys, groups)
    return float(counts[counts > 1].sum() / counts.sum())


def _group_counts(keys: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """Each distinct key, and how many groups have it."""
    _, firsts = np.unique(_mixed(keys, groups), return_index=True)
    return np.unique(keys[firsts], return_counts=True)


def _within_count(keys: Ints, known_keys: Ints) -> Bools:
    """The first rows of each key: as many as are known."""
    order, known = np.argsort(keys, kind="stable"), np.sort(known_keys)
    earlier = np.empty(len(keys), np.int64)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return earlier < np.searchsorted(known, keys, "right") - np.searchsorted(known, keys)


def _mixed(keys: Ints, column: Floats | Ints) -> Ints:
    bits = _bits(column) if column.dtype.kind == "f" else column
    return (keys ^ keys >> 29) * 0x2545F4914F6CDD1D + bits.astype(np.int64)


def _bits(column: Floats | Ints) -> Ints:
    cells = np.where(np.isnan(column), np.nan, _single(column) + 0.0)  # one NaN, and one zero
    return cells.view(np.int32).astype(np.int64)


def _single(values: Floats | Ints) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
