"""Raising candidates: the rows that share the most, and the rarest, blocking keys with a record.

A record's keys are its words, its pairs of adjacent words, its letter 4-grams, each two of its
values together, and the whole of it. No block holds more than `_LARGEST_BLOCK` rows, and a search
has a budget, so nothing is quadratic even where thousands of rows share a value.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Ints, frozen
from engine._compute.kernels import inner, kernel
from engine._compute.threads import in_parallel, share
from engine.linkage.cells import CellArrays, Cells
from engine.linkage.tokens import MOST_TOKENS, WORD, Hashes, grams, mixed, text_of, tokens, whole

_ROW_BITS = np.uint64(26)  # an entry is a key's hash, with a row in these lowest bits
_ROW_MASK = np.uint64(2**26 - 1)
_LARGEST_BLOCK = 192
_BUDGET = 1024  # rows that one search may visit
_WORDS, _GRAMS = 48, 128  # of one value
_PAIRED_FIELDS = 8
_MOST_KEYS = 1024  # of one record
_ALL_GRAMS = 20_000_000  # of a table, past which a share of them is taken, by their hashes


@dataclass(frozen=True, eq=False)
class KeyRule:
    paired: Ints  # the fields whose values make keys two by two
    gram_stride: int

    @classmethod
    def of(cls, cells: Cells) -> Self:
        paired = np.argsort(-cells.variety, kind="stable")[:_PAIRED_FIELDS]
        return cls(paired, int(cells.lengths().clip(max=_GRAMS).sum() // _ALL_GRAMS + 1))

    @cached_property
    def arrays(self) -> tuple[Ints, int]:
        return frozen(self.paired, np.int64), self.gram_stride


@dataclass(frozen=True, eq=False)
class Blocks:
    rule: KeyRule
    entries: Hashes  # sorted
    directory: Ints  # where the entries start, by their highest bits
    norms: NDArray[np.float32]  # of each row, so that a long one is not every search's answer

    @classmethod
    def of(cls, cells: Cells, rule: KeyRule) -> Self:
        counts = np.zeros(len(cells) + 1, np.int64)
        entries = np.empty(0, np.uint64)

        def write(at: slice) -> None:
            _write_entries(cells.arrays, rule.arrays, at.start, at.stop, counts, entries)

        in_parallel(write, len(cells), share(len(cells), 2**14))  # with no room, it counts them
        norms = np.sqrt(np.maximum(counts[1:], 1), dtype=np.float32)
        entries = np.empty(np.cumsum(counts, out=counts)[-1], np.uint64)
        in_parallel(write, len(cells) if len(entries) else 0, share(len(cells), 2**14))
        entries.sort()
        entries.resize(_cap_blocks(entries), refcheck=False)
        bits = int(np.log2(len(entries) / 8 + 2))
        firsts = np.arange(2**bits, dtype=np.uint64) << np.uint64(64 - bits)
        return cls(rule, entries, np.append(np.searchsorted(entries, firsts), len(entries)), norms)

    def search(self, queries: Cells, query_groups: Ints, groups: Ints, count: int) -> Ints:
        """(queries, count): the best rows, padded with -1. A row is passed over
        if its group is the query's, or is negative."""
        rows = np.full((len(queries), count), -1)
        asked = queries.arrays, frozen(query_groups, np.int64), frozen(groups, np.int64)

        def search(at: slice) -> None:
            _search(self._arrays, self.rule.arrays, *asked, at.start, rows[at])

        in_parallel(search, len(queries), max(share(len(queries), 2**12), 64))
        return rows

    @cached_property
    def _arrays(self) -> tuple[Hashes, Ints, NDArray[np.float32]]:
        parts = self.entries, self.directory, self.norms
        entries, directory, norms = (frozen(part, part.dtype) for part in parts)
        return entries, directory, norms


@inner
def _keys(cells: CellArrays, row: int, rule: tuple[Ints, int], found: Hashes, keys: Hashes) -> int:
    """Some may repeat. A blank record has none."""
    paired, gram_stride = rule
    count, record, previous = 0, np.uint64(0), np.uint64(0)
    for first in range(len(paired)):
        text = text_of(cells, row, paired[first])
        found[first] = whole(text, paired[first]) if len(text) else np.uint64(0)
        for second in range(first + 1):
            keys[count] = mixed(found[first] + found[second], 0)
            count += found[first] != 0 and found[second] != 0
    for field in range(cells.values.shape[1]):
        text = text_of(cells, row, field)
        record += whole(text, field)
        if count + 2 * _WORDS + _GRAMS >= _MOST_KEYS:
            continue
        for word in found[: min(tokens(text, WORD, found), _WORDS)]:
            keys[count], keys[count + 1] = word, mixed(word + previous, 1)
            count, previous = count + 1 + (previous != 0), word
        for gram in found[: min(grams(text, 4, found), _GRAMS)]:
            keys[count] = gram
            count += (gram >> np.uint64(40)) % np.uint64(gram_stride) == 0
    keys[count] = mixed(record, 2)
    return count + (count > 0)


@kernel
def _write_entries(
    cells: CellArrays, rule: tuple[Ints, int], start: int, stop: int, places: Ints, entries: Hashes
) -> None:
    found, keys = np.empty(MOST_TOKENS, np.uint64), np.empty(_MOST_KEYS, np.uint64)
    for row in range(start, stop):
        count = _keys(cells, row, rule, found, keys)
        if not len(entries):
            places[row + 1] = count
            continue
        for at in range(count):
            entries[places[row] + at] = keys[at] & ~_ROW_MASK | np.uint64(row)


@kernel
def _cap_blocks(entries: Hashes) -> int:
    """Drop repeats, and all but the first rows of a large block. Gives how many are left."""
    kept, size, last = 0, 0, ~np.uint64(0)
    for entry in entries:
        if entry != last:
            size = size + 1 if entry >> _ROW_BITS == last >> _ROW_BITS else 1
            entries[kept], last = entry, entry
            kept += size <= _LARGEST_BLOCK
    return kept


@inner
def _first_from(entries: Hashes, low: int, high: int, entry: np.uint64) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if entries[middle] < entry else (low, middle)
    return low


@kernel
def _search(
    blocks: tuple[Hashes, Ints, NDArray[np.float32]],
    rule: tuple[Ints, int],
    queries: CellArrays,
    query_groups: Ints,
    groups: Ints,
    start: int,
    best: Ints,
) -> None:
    entries, directory, norms = blocks
    shift = np.uint64(64 - round(np.log2(len(directory) - 1)))
    found, keys = np.empty(MOST_TOKENS, np.uint64), np.empty(_MOST_KEYS, np.uint64)
    spans = np.empty(_MOST_KEYS, np.int64)  # each block's size, and in the low bits its start
    # The rows that one search visits, in a small open-addressed table.
    slots, totals = np.full(4 * _BUDGET, -1, np.int32), np.zeros(4 * _BUDGET, np.float32)
    used = np.empty(_BUDGET + _LARGEST_BLOCK, np.int32)
    for query in range(len(best)):
        count = _keys(queries, start + query, rule, found, keys)
        for at in range(count):
            key = keys[at] & ~_ROW_MASK
            low, high = directory[key >> shift], directory[(key >> shift) + np.uint64(1)]
            first = _first_from(entries, low, high, key)
            spans[at] = (_first_from(entries, first, high, key | _ROW_MASK) - first) << 40 | first
        spans[:count].sort()
        visited, met = 0, 0
        for at in range(count):
            first, size = spans[at] & (2**40 - 1), spans[at] >> 40
            if visited >= _BUDGET or not size or (at and spans[at] == spans[at - 1]):
                continue
            weight, visited = np.log(2 * _LARGEST_BLOCK / size), visited + size
            for entry in entries[first : first + size]:
                row = np.int32(entry & _ROW_MASK)
                slot = (row * 40_503) & (4 * _BUDGET - 1)
                while slots[slot] != row and slots[slot] >= 0:
                    slot = (slot + 1) & (4 * _BUDGET - 1)
                used[met] = slot
                met += slots[slot] < 0
                slots[slot] = row
                totals[slot] += weight
        rows, scores = best[query], np.zeros(best.shape[1])
        for slot in used[:met]:
            row, score = slots[slot], totals[slot] / norms[slots[slot]]
            slots[slot], totals[slot] = -1, 0
            if score > scores[-1] and 0 <= groups[row] != query_groups[start + query]:
                place = len(rows) - 1
                while place and scores[place - 1] < score:
                    rows[place], scores[place] = rows[place - 1], scores[place - 1]
                    place -= 1
                rows[place], scores[place] = row, score
