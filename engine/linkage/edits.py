"""Edit distance, in which swapping two adjacent letters is one edit."""

import numpy as np

from engine._compute.kernels import inner
from engine.linkage.tokens import Characters, Hashes, is_gap

_ONE, _LONGEST = np.uint64(1), 64


@inner
def _letter(character: int) -> int:
    return (character ^ character >> 8) & 255


@inner
def edit_similarity(first: Characters, second: Characters, letters: Hashes) -> float:
    """One less the edits for each letter of the longer text, over the first 64 characters and
    without gaps. It is Hyyrö's bit-parallel form of the optimal string alignment distance.
    `letters` is 256 zeros, and is left so."""
    first, second, height, width = first[:_LONGEST], second[:_LONGEST], 0, 0
    for character in first:
        if not is_gap(character):
            letters[_letter(character)] |= _ONE << np.uint64(height)
            height += 1
    bottom, distance = _ONE << np.uint64(max(height, 1) - 1), height
    rises, falls, diagonal, last = ~np.uint64(0), np.uint64(0), np.uint64(0), np.uint64(0)
    for character in second:
        if is_gap(character):
            continue
        equal = letters[_letter(character)]
        swapped = (~diagonal & equal) << _ONE & last
        diagonal = ((equal & rises) + rises) ^ rises | equal | falls | swapped
        up, down = falls | ~(diagonal | rises), diagonal & rises
        distance += (up & bottom != 0) - (down & bottom != 0)
        up = up << _ONE | _ONE
        rises, falls = down << _ONE | ~(diagonal | up), up & diagonal
        last, width = equal, width + 1
    for character in first:
        letters[_letter(character)] = 0
    return 1 - distance / max(height, width, 1)
