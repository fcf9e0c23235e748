"""Rows that were sent more than once. A model must not be scored on a copy of a row that it has."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine._compute.arrays import Floats, Ints, chunks
from engine.tables import Dataset

_LEAST_SHARE, _FEWEST = 0.01, 3  # fewer copies than either could hardly move a score
_FEWEST_KINDS = 30  # distinct rows, below which equal counts are more likely a balanced design
_UNLIKELY = 0.05  # equal rows that chance would give a row
_EXCESS = 2  # times what chance gives, from which repeats are copies
_PER_LETTER = 0.2  # of a text's surprisal: a greeting recurs by chance, and a long message does not
_DEPENDENCE = 0.75  # the share of a row's surprisal that counts, since its columns are dependent


def with_copies_grouped(data: Dataset) -> Dataset:
    """With each row in one group with its copies. The very same object, if there are few."""
    rows, firsts = np.arange(len(data)), [_first_equal(data), _first_of(data.groups)]
    if data.ids is not None:
        firsts.append(_first_of(data.ids.codes()[data.numbers]))
    across = np.any([data.groups[first] != data.groups for first in firsts], axis=0)
    if across.sum() < _fewest_copies(data):
        return data
    ends = np.tile(rows, len(firsts)), np.concatenate(firsts)
    links = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(data), len(data)))
    count, groups = connected_components(links, directed=False)
    return replace(data, groups=groups.astype(np.int64)) if count > 1 else data


def _fewest_copies(data: Dataset) -> float:
    return max(_FEWEST, _LEAST_SHARE * len(data))


def _first_equal(data: Dataset) -> Ints:
    """For each row, the first with its values and its label, where that is no chance."""
    rows, values = np.arange(len(data)), data.values.comparable()
    hashes = _hashes(values) + data.y.truth.view(np.int64)
    first = _first_of(hashes)
    distinct = np.flatnonzero(first == rows)
    if len(rows) - len(distinct) < _FEWEST:
        return rows
    times = np.bincount(first)[distinct]
    if len(distinct) >= _FEWEST_KINDS and _is_too_regular(times):
        return first
    expected = _repeats_by_chance(data, values, hashes, distinct)
    is_rare, is_repeated = expected < _UNLIKELY, times > 1
    if np.sum(is_rare & is_repeated) <= _EXCESS * expected[is_rare].sum():
        return rows
    if 2 * np.sum(is_rare & is_repeated) >= is_repeated.sum():
        return first  # whatever made most of the repeats made the others too
    return np.where(np.isin(first, distinct[is_rare]), first, rows)


def _is_too_regular(times: Ints) -> bool:
    """Whether too many rows occur just k times, as in a table that was sent twice. Rows that are
    drawn from any one distribution occur as a mixture of Poisson counts, in which k! times the
    number that occur k times is log-convex in k."""
    counts, k = np.bincount(times, minlength=times.max() + 2), np.arange(2, times.max() + 1)
    generous = counts + 2 * np.sqrt(counts) + 2  # by two standard errors
    most = np.sqrt(generous[k - 1] * generous[k + 1] * (k + 1) / k)
    return bool(np.any((counts[k] > _EXCESS * most) & (counts[k] > len(times) / 5)))


def _repeats_by_chance(data: Dataset, values: Floats, hashes: Ints, distinct: Ints) -> Floats:
    """How many equal rows chance would give each distinct row: the greater of two estimates. One
    multiplies its values' frequencies. The other counts the rows that differ from it in one column
    alone, and so holds where the columns depend on each other."""
    surprisal = _PER_LETTER * np.nansum(data.values.dense[:, data.schema.texts][distinct], axis=1)
    near_misses, hashes = np.zeros(len(distinct)), hashes[distinct]
    for column, multiplier in zip(values.T, _multipliers(values), strict=True):
        bits = column[distinct].view(np.int64)
        sharing = _others_equal(bits)
        # A value that no other row has shows a column too fine for its own frequencies to measure.
        surprisal += np.log(len(distinct) / np.maximum(sharing, 0.1))
        odds = sharing / (len(distinct) - sharing)
        near_misses += _others_equal(hashes - _mixed(bits) * multiplier) * odds
    return np.maximum(len(distinct) * np.exp(-_DEPENDENCE * surprisal), near_misses)


def _others_equal(keys: Ints) -> Ints:
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[places] - 1


def _hashes(values: Floats) -> Ints:
    """One for each row: a sum over its values' bits, from which a column can be taken out."""
    multipliers = _multipliers(values)
    return np.concatenate(
        [_mixed(values[at].view(np.int64)) @ multipliers for at in chunks(values)]
    )


def _multipliers(values: Floats) -> Ints:
    return np.random.default_rng(0).integers(2**62, size=values.shape[1:]) * 2 + 1


def _mixed(bits: Ints) -> Ints:
    return bits ^ bits >> 32


def _first_of(keys: Ints) -> Ints:
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]
