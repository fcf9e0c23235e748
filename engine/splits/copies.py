"""Rows that were sent more than once. A model must not be scored on a copy of a row that it has."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine._compute.arrays import Floats, Ints, chunks
from engine.tables import Dataset

_LEAST_SHARE, _FEWEST = 0.01, 3  # fewer copies than either could hardly move a score
_MANY = 30
_UNLIKELY = 0.05  # equal rows that chance would give a row, if its columns were independent
_PER_LETTER = 0.2  # of a text's surprisal: a greeting recurs by chance, and a long message does not
_DEPENDENCE = 0.75  # the share of a row's surprisal that counts, since its columns are not


def with_copies_grouped(data: Dataset) -> Dataset:
    """With each row in one group with its copies. The very same object, if there are few."""
    rows, firsts = np.arange(len(data)), [_first_equal(data), _first_of(data.groups)]
    if data.ids is not None:
        firsts.append(_first_of(data.ids.codes()[data.numbers]))
    across = np.any([data.groups[first] != data.groups for first in firsts], axis=0)
    if across.sum() < max(_FEWEST, _LEAST_SHARE * len(data)):
        return data
    ends = np.tile(rows, len(firsts)), np.concatenate(firsts)
    links = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(data), len(data)))
    count, groups = connected_components(links, directed=False)
    return replace(data, groups=groups.astype(np.int64)) if count > 1 else data


def _first_equal(data: Dataset) -> Ints:
    """For each row, the first with its values and its label, where that is no chance."""
    rows, values = np.arange(len(data)), data.values.comparable()
    first = _first_of(_hashes(values) + data.y.truth.view(np.int64))
    if len(copies := np.flatnonzero(first != rows)) < _FEWEST:
        return rows
    distinct, surprisal = np.flatnonzero(first == rows), np.zeros(len(copies))
    times = np.bincount(first)[distinct]
    if len(distinct) >= _MANY and np.mean(times == 1) < 0.05 and np.median(times) <= 4:
        return first  # where chance repeats rows a few times, it leaves many single
    surprisal += _PER_LETTER * np.nansum(data.values.dense[:, data.schema.texts][copies], axis=1)
    for column in values.T:
        known = np.sort(column[distinct])
        low, high = (np.searchsorted(known, column[copies], side) for side in ("left", "right"))
        # A value that no other row has shows a column too fine for its own frequencies to measure.
        surprisal += np.log(len(known) / np.maximum(high - low - 1, 0.1))
    by_chance = copies[_DEPENDENCE * surprisal < np.log(len(distinct) / _UNLIKELY)]
    if 2 * len(by_chance) > len(copies):  # or else whatever made the others made these too
        first[by_chance] = by_chance
    return first


def _hashes(values: Floats) -> Ints:
    """One for each row, from the bits of its values."""
    multipliers = np.random.default_rng(0).integers(2**62, size=values.shape[1]) * 2 + 1
    parts = (values[at].view(np.int64) for at in chunks(values))
    return np.concatenate([(bits ^ bits >> 32) @ multipliers for bits in parts])


def _first_of(keys: Ints) -> Ints:
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]
