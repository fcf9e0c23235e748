"""How alike two records are: some measures for each field, and some for the whole record.

Each is the same whichever record comes first, and is NaN where a blank leaves it without meaning.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Ints, Singles, frozen
from engine._compute.kernels import inner, kernel
from engine._compute.threads import in_parallel, share
from engine.linkage.cells import CellArrays, Cells
from engine.linkage.edits import edit_similarity
from engine.linkage.tokens import (
    GRAM,
    MOST_TOKENS,
    SPACE,
    Characters,
    Frequencies,
    FrequencyArrays,
    Hashes,
    grams,
    is_digit,
    step_of,
    text_of,
    tokens,
    whole,
)

# Of a field, or of the whole record. Add the kind of token: a word, an n-gram or a numeral.
COSINE, CONTAINMENT = 0, 3  # TF-IDF; the share of the smaller value that the other has
# Of a field.
EQUAL, RARITY, EDITS, ELSEWHERE, GAP = range(6, 11)
"""Whether the values are equal; -log of the commoner one's frequency; the share of letters that
need no edit; the most of either value that is anywhere in the other record; and how far two
numbers or dates lie apart, beside their size."""
# Of the whole record. Each is followed by its greater value, from the other record's side.
CODE_FOUND, CODES_MISSED, CODE_COVER = 6, 8, 10
"""The length of the longest code that the other record has too; the share of its codes that the
other lacks; and the share of its longest code's letters that the other has."""
MEASURES = 12

_SLOTS = 2**15  # in the table that marks one record's tokens
_SHORTEST_CODE = 4


class _Bag(NamedTuple):
    """One record's tokens, by field and then by kind."""

    slots: NDArray[np.uint16]
    weights: Singles
    starts: Ints
    fields: NDArray[np.uint32]  # by slot: a bit for each field that has the token
    is_first: NDArray[np.bool_]  # whether no earlier field has it


def compare(
    left: Cells, a: Ints, right: Cells, b: Ints, frequencies: Frequencies
) -> NDArray[np.float32]:
    """(pairs, fields + 1, MEASURES), with the whole record last. A sorted `a` is quickest."""
    measures = np.full((len(a), left.width + 1, MEASURES), np.nan, np.float32)
    a, b = frozen(a, np.int64), frozen(b, np.int64)

    def fill(at: slice) -> None:
        _compare(left.arrays, a[at], right.arrays, b[at], frequencies.arrays, measures[at])

    in_parallel(fill, len(a), max(share(len(a), 2**14), 512))
    return measures


@kernel
def _empty_bag(fields: int) -> _Bag:
    return _Bag(
        np.empty(_SLOTS, np.uint16),
        np.empty(_SLOTS, np.float32),
        np.zeros(3 * fields + 1, np.int64),
        np.zeros(_SLOTS, np.uint32),
        np.empty(_SLOTS, np.bool_),
    )


@inner
def _bit(field: int) -> np.uint32:
    return np.uint32(1 << (field & 31))


@inner
def _refill(
    bag: _Bag, cells: CellArrays, row: int, frequencies: FrequencyArrays, found: Hashes
) -> None:
    for slot in bag.slots[: bag.starts[-1]]:
        bag.fields[slot] = 0
    count = 0
    for field in range(cells.values.shape[1]):
        text = text_of(cells, row, field)
        for kind in range(3):
            for token in found[: min(tokens(text, kind, found), _SLOTS - count - 1)]:
                slot = token >> np.uint64(49)
                bag.slots[count], bag.is_first[count] = slot, bag.fields[slot] == 0
                bag.weights[count] = frequencies.weights[step_of(frequencies, token)]
                count += bag.fields[slot] & _bit(field) == 0
                bag.fields[slot] |= _bit(field)
            bag.starts[3 * field + kind + 1] = count


@inner
def _weigh(
    bag: _Bag, other: _Bag, field: int, kind: int, record: Floats
) -> tuple[float, float, float]:
    """The weight of some tokens: all, those in the other's same field, and those anywhere in it.
    `record` sums the first and the last over the fields."""
    total = shared = anywhere = 0.0
    for at in range(bag.starts[3 * field + kind], bag.starts[3 * field + kind + 1]):
        weight, holders = bag.weights[at], other.fields[bag.slots[at]]
        total += weight
        shared += weight * (holders & _bit(field) != 0)
        anywhere += weight * (holders != 0)
        record[0] += weight * bag.is_first[at]
        record[1] += weight * (bag.is_first[at] and holders != 0)
    return total, shared, anywhere


@inner
def _write_overlap(
    measures: Singles, kind: int, first: float, second: float, shared: float
) -> None:
    if first and second:
        measures[COSINE + kind] = min(shared / np.sqrt(first * second), 1)
        measures[CONTAINMENT + kind] = min(shared / min(first, second), 1)


@inner
def _codes(cells: CellArrays, row: int, other: _Bag, found: Hashes) -> tuple[float, float, float]:
    """A code is a term with a digit. The other record has it if it has all its n-grams."""
    longest_found = longest = missed = total = 0
    cover = np.nan
    for field in range(cells.values.shape[1]):
        if not np.isnan(cells.sizes[cells.values[row, field]]):
            continue
        text, start, has_digit = text_of(cells, row, field), 0, False
        for at in range(len(text) + 1):
            if at < len(text) and text[at] != SPACE:
                has_digit |= is_digit(text[at])
                continue
            if has_digit and at - start >= _SHORTEST_CODE:
                count, held = grams(text[start:at], 3, found), 0
                for gram in found[:count]:
                    held += other.fields[gram >> np.uint64(49)] != 0
                if count > longest:
                    longest, cover = count, held / count
                longest_found = max(longest_found, (count + 2) * (held == count))
                missed, total = missed + count * (held < count), total + count
            start, has_digit = at + 1, False
    return (float(longest_found), missed / total, cover) if total else (np.nan, np.nan, np.nan)


@inner
def _write_both(measures: Singles, at: int, first: float, second: float) -> None:
    """With only one, the lesser is NaN."""
    measures[at] = np.minimum(first, second)
    measures[at + 1] = np.fmax(first, second)


@inner
def _write_values(
    measures: Singles,
    first: Characters,
    second: Characters,
    field: int,
    frequencies: FrequencyArrays,
    letters: Hashes,
) -> None:
    one, other = whole(first, field), whole(second, field)
    step = max(step_of(frequencies, one), step_of(frequencies, other))
    measures[EQUAL], measures[RARITY] = one == other, frequencies.rarities[step]
    measures[EDITS] = 1.0 if one == other else edit_similarity(first, second, letters)


@kernel
def _compare(
    left: CellArrays,
    a: Ints,
    right: CellArrays,
    b: Ints,
    frequencies: FrequencyArrays,
    measures: NDArray[np.float32],
) -> None:
    fields = left.values.shape[1]
    ours, theirs = _empty_bag(fields), _empty_bag(fields)
    found, letters = np.empty(MOST_TOKENS, np.uint64), np.zeros(256, np.uint64)
    record = np.empty((2, 3, 2))
    for pair in range(len(a)):
        if not pair or a[pair] != a[pair - 1]:
            _refill(ours, left, a[pair], frequencies, found)
        _refill(theirs, right, b[pair], frequencies, found)
        _compare_pair(
            left, a[pair], ours, right, b[pair], theirs, frequencies, found, letters, record,
            measures[pair],
        )  # fmt: skip


@inner
def _compare_pair(
    left: CellArrays,
    a: int,
    ours: _Bag,
    right: CellArrays,
    b: int,
    theirs: _Bag,
    frequencies: FrequencyArrays,
    found: Hashes,
    letters: Hashes,
    record: Floats,
    measures: NDArray[np.float32],
) -> None:
    record[:] = 0
    for field in range(left.values.shape[1]):
        own = measures[field]
        for kind in range(3):
            first, shared, first_anywhere = _weigh(ours, theirs, field, kind, record[0, kind])
            second, _, second_anywhere = _weigh(theirs, ours, field, kind, record[1, kind])
            _write_overlap(own, kind, first, second, shared)
            if kind == GRAM:
                own[ELSEWHERE] = np.fmax(first_anywhere / first, second_anywhere / second)
        one, other = text_of(left, a, field), text_of(right, b, field)
        if len(one) and len(other):
            _write_values(own, one, other, field, frequencies, letters)
            x, y = left.sizes[left.values[a, field]], right.sizes[right.values[b, field]]
            own[GAP] = abs(x - y) / (max(abs(x), abs(y)) + 1e-300)
    for kind in range(3):
        first, second, shared = record[0, kind, 0], record[1, kind, 0], record[0, kind, 1]
        _write_overlap(measures[-1], kind, first, second, shared)
    our_codes, their_codes = _codes(left, a, theirs, found), _codes(right, b, ours, found)
    for at in range(3):
        _write_both(measures[-1], CODE_FOUND + 2 * at, our_codes[at], their_codes[at])
