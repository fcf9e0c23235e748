"""The words, letter n-grams and numerals of a value, as hashes, and how common each is."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, frozen
from engine._compute.kernels import inner, kernel
from engine.linkage.cells import CellArrays, Cells
from engine.linkage.fields import JOINT, LONGEST

Hashes = NDArray[np.uint64]
Characters = NDArray[np.uint16]

WORD, GRAM, NUMERAL = range(3)
MOST_TOKENS = 2 * LONGEST + 4  # of one kind in one value, whose characters may take two units each
SPACE, _JOINT = ord(" "), ord(JOINT)
_PRIME, _ODD = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)
_STEPS = 12  # of a stored count, for each factor of e
_FEWEST_ROWS = 30  # a smaller table cannot show how rare a value is that just two rows have
_MOST_SLOTS = 2**25


@inner
def mixed(value: np.uint64, salt: int) -> np.uint64:
    value = (value + np.uint64(salt) + _PRIME) * _ODD
    return (value ^ (value >> np.uint64(29))) * _ODD


@inner
def is_gap(character: int) -> bool:
    return character in (SPACE, _JOINT)


@inner
def is_digit(character: int) -> bool:
    return 48 <= character <= 57


@partial(kernel, inline="always")  # an `inner` function cannot return a view
def text_of(cells: CellArrays, row: int, field: int) -> Characters:
    value = cells.values[row, field]
    return cells.characters[cells.starts[value] : cells.starts[value + 1]]


@inner
def whole(text: Characters, field: int) -> np.uint64:
    """The same for `KX-TG 93` and `kxtg93`."""
    value = np.uint64(0)
    for character in text:
        if not is_gap(character):
            value = value * _PRIME + np.uint64(character)
    return mixed(value, 8 + field)


@inner
def grams(text: Characters, size: int, found: Hashes) -> int:
    """Of up to four letters, across any gaps. A shorter text is one of its own."""
    window, letters, count = np.uint64(0), 0, 0
    for character in text:
        if not is_gap(character):
            window, letters = window << np.uint64(16) | np.uint64(character), letters + 1
            found[count] = mixed(window << np.uint64(64 - 16 * size), GRAM)
            count += letters >= size
    return count if count else min(letters, 1)


@inner
def tokens(text: Characters, kind: int, found: Hashes) -> int:
    """Write those of one kind, and count them."""
    if kind == GRAM:
        return grams(text, 3, found)
    value, count = np.uint64(0), 0
    for at in range(len(text) + 1):
        character = text[at] if at < len(text) else SPACE
        if is_digit(character) if kind == NUMERAL else not is_gap(character):
            value = value * _PRIME + np.uint64(character)
        elif value:
            found[count], value, count = mixed(value, kind), np.uint64(0), count + 1
    return count


class FrequencyArrays(NamedTuple):
    steps: NDArray[np.uint8]
    weights: Floats  # by step: the square of a token's inverse document frequency
    rarities: Floats  # by step: -log of the chance that another record has a record's value


@inner
def step_of(frequencies: FrequencyArrays, token: np.uint64) -> int:
    return frequencies.steps[(token >> np.uint64(32)) & np.uint64(len(frequencies.steps) - 1)]


@dataclass(frozen=True, eq=False)
class Frequencies:
    """The logarithm of the count of each token, and of each whole value, by its hash. Copies of a
    record count once, or they would make their own values too common to match."""

    steps: NDArray[np.uint8]
    rows: int

    @classmethod
    def of(cls, cells: Cells) -> Self:
        slots = 2 ** int(np.log2(8 * len(cells.characters) + 2**12))
        counts = np.zeros(min(slots, _MOST_SLOTS), np.float32)
        _count(cells.take(cells.copies[0]).arrays, counts)
        np.log(counts.clip(1, len(cells), out=counts), out=counts)
        return cls(np.rint(_STEPS * counts).astype(np.uint8), len(cells))

    @cached_property
    def arrays(self) -> FrequencyArrays:
        counts = np.exp(np.arange(256) / _STEPS).clip(max=self.rows)
        weights = np.log((self.rows + 1) / counts) ** 2 + 0.01
        rarities = np.log(self.rows / np.maximum(counts - 1, 1))
        rarities[counts < 2.5] = np.log(max(self.rows, _FEWEST_ROWS))
        return FrequencyArrays(frozen(self.steps, np.uint8), frozen(weights), frozen(rarities))


@kernel
def _count(cells: CellArrays, counts: NDArray[np.float32]) -> None:
    found, mask = np.empty(MOST_TOKENS, np.uint64), np.uint64(len(counts) - 1)
    counted_for = np.full(len(counts), -1, np.int32)
    for row in range(len(cells.values)):
        for field in range(cells.values.shape[1]):
            text = text_of(cells, row, field)
            counts[(whole(text, field) >> np.uint64(32)) & mask] += 1
            for kind in range(3):
                for token in found[: tokens(text, kind, found)]:
                    slot = (token >> np.uint64(32)) & mask
                    counts[slot] += counted_for[slot] != row
                    counted_for[slot] = row
