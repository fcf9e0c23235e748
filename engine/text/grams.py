"""A text as a bag of n-grams: its words, its pairs of words, and runs of letters within a word.

They catch the codes, names and languages that a sentence encoder does not know. A gram is known
only by its hash, which stored models hold, so neither the hash nor the splitting may ever change.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from engine._compute.arrays import Floats, Ints, Singles, frozen, slices
from engine._compute.kernels import kernel

AT_ONCE = 256  # texts in a batch, which bounds the memory that their grams take
_MAX_GRAMS = 40_000
_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
_SPACE, _FIRST_IDEOGRAPH = 0x20, 0x2E80  # from here on, a word may be one character
_FNV_START, _FNV_PRIME = np.int64(-0x340D631B7BDDDCDB), np.int64(0x100000001B3)


class Bag(NamedTuple):
    """The distinct grams of some texts, one text after another."""

    size: int  # in texts
    rows: Ints
    hashes: Ints  # odd for words, and even for runs of letters
    places: Ints  # in the vocabulary, or -1
    weights: Floats  # TF-IDF. A text's words have half of its squared length, and its runs half

    def sketch(self, width: int) -> Floats:
        """A random projection, in which even a gram that training never saw counts."""
        slots = self.rows * width + (self.hashes >> 32) % width
        signed = self.weights * ((self.hashes >> 24 & 2) - 1)
        return np.bincount(slots, signed, self.size * width).reshape(-1, width).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The commonest grams that two or more texts have."""

    hashes: Ints  # sorted
    rarities: Singles  # inverse document frequencies, and last that of any other gram

    @classmethod
    def fit(cls, texts: list[str]) -> Self:
        hashes, counts = np.unique(_grams(texts)[1], return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(_MAX_GRAMS, np.sum(counts > 1))])
        rarities = 1 + np.log((1 + len(texts)) / (1 + np.append(counts[kept], 1)))
        return cls(hashes[kept], rarities.astype(np.float32))

    def bag(self, texts: list[str]) -> Bag:
        rows, hashes, counts = _grams(texts)
        places = np.searchsorted(self.hashes, hashes)
        known = self.hashes.take(places, mode="clip") == hashes if len(self.hashes) else False
        places = np.where(known, places, -1)
        weights: Floats = np.sqrt(counts, dtype=np.float64)
        weights *= self.rarities[places]
        halves = 2 * rows + (hashes & 1)
        weights /= np.sqrt(2 * np.bincount(halves, weights**2))[halves]
        return Bag(len(texts), rows, hashes, places, weights)

    def matrix(self, texts: list[str]) -> csr_array:
        """(texts, grams), to learn from."""

        def part(at: slice) -> csr_array:
            size, rows, _, places, weights = self.bag(texts[at])
            known, shape = places >= 0, (size, len(self.hashes))
            cells = rows[known].astype(np.int32), places[known].astype(np.int32)
            return csr_array((weights[known].astype(np.float32), cells), shape)

        return vstack(list(map(part, slices(len(texts), AT_ONCE))), "csr")


@dataclass(frozen=True, eq=False)
class GramWeights:
    """A (grams, outputs) matrix, in a byte for each weight."""

    steps: NDArray[np.int8]
    units: Floats  # for each gram

    @classmethod
    def of(cls, weights: Floats | Singles) -> Self:
        units = np.abs(weights).max(axis=1).astype(np.float64) / 127 + 1e-300
        return cls(np.rint(weights / units[:, None]).astype(np.int8, order="C"), units)

    def add_to(self, scores: Floats, bag: Bag) -> None:
        own = frozen(self.steps, np.int8), frozen(self.units)
        _add_grams(bag.rows, bag.places, bag.weights, *own, scores)


def _grams(texts: list[str]) -> tuple[Ints, Ints, Ints]:
    """For each distinct gram of each text: that text's place, the hash, and the count."""
    spaced = [" ".join(["", *_PUNCTUATION.sub(r" \1 ", t.casefold()).split(), ""]) for t in texts]
    letters = np.frombuffer("".join(spaced).encode("utf-32-le"), np.uint32)
    rows, hashes, counts = found = np.empty((3, 6 * len(letters)), np.int64)
    count = _count_grams(letters, np.cumsum([0, *map(len, spaced)]), found)
    return rows[:count], hashes[:count], counts[:count]


@kernel
def _count_grams(letters: NDArray[np.uint32], ends: Ints, found: Ints) -> int:
    count = 0
    for row in range(len(ends) - 1):
        hashes = np.sort(_hash_grams(letters[ends[row] : ends[row + 1]]))
        for at, gram in enumerate(hashes):
            if at and gram == hashes[at - 1]:
                found[2, count - 1] += 1
            else:
                found[0, count], found[1, count], found[2, count] = row, gram, 1
                count += 1
    return count


@kernel
def _hash_grams(letters: NDArray[np.uint32]) -> Ints:
    """By FNV-1a. Each word has one space on either side, which a run may include."""
    hashes, count = np.empty(6 * len(letters), np.int64), 0
    word, previous = _FNV_START, np.int64(0)
    for first, letter in enumerate(letters):
        run, shortest = _FNV_START, 1 if letter >= _FIRST_IDEOGRAPH else 3
        for last in range(first, min(first + 5, len(letters))):
            run = (run ^ np.int64(letters[last])) * _FNV_PRIME
            if last - first + 1 >= shortest:
                hashes[count], count = (run * _FNV_PRIME) & ~1, count + 1
            if last > first and letters[last] == _SPACE:
                break
        word = (word ^ np.int64(letter)) * _FNV_PRIME
        if first and letter == _SPACE:
            hashes[count], hashes[count + 1] = word | 1, (previous * 31 + word) * _FNV_PRIME | 1
            count, word, previous = count + 2, _FNV_START, word
        elif not first:
            word = _FNV_START
    return hashes[:count]


@kernel
def _add_grams(
    rows: Ints, places: Ints, weights: Floats, steps: NDArray[np.int8], units: Floats, out: Floats
) -> None:
    for at, place in enumerate(places):
        if place >= 0:
            size, own, scores = weights[at] * units[place], steps[place], out[rows[at]]
            for output in range(len(own)):
                scores[output] += size * own[output]
