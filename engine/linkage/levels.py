"""Fellegi and Sunter's comparison vectors: a level of agreement for each field of a pair."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Singles
from engine.linkage import comparisons as measure
from engine.linkage.fields import Field
from engine.linkage.tokens import GRAM, WORD

_CUTS = np.array([0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 1.5], np.float32)  # of a similarity
BLANK, SIMILAR, CLOSE, EQUAL = 0, 4, 6, len(_CUTS) + 1
LEVELS = EQUAL + 1
_MISPLACED = 0.75  # the similarity of a value that the other record has in another field


def _words(measures: Singles, typos: float = 0.0) -> Singles:
    """Edits count only past `typos`, since long texts share many letters by chance."""
    cosine = np.fmax(measures[:, measure.COSINE + WORD], measures[:, measure.COSINE + GRAM])
    edits = measures[:, measure.EDITS]
    similarity = np.where(edits >= typos, np.fmax(cosine, edits), cosine)
    is_misplaced = measures[:, measure.ELSEWHERE] >= 0.9
    return np.where(is_misplaced, np.fmax(similarity, _MISPLACED), similarity)


def _amounts(measures: Singles) -> Floats:
    """Near in size, or a slip of one digit among several."""
    gaps = 0, 0.001, 0.01, 0.05, 0.15, 0.3, 0.6, 1
    nearness = np.interp(measures[:, measure.GAP], gaps, (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35, 0))
    edits = measures[:, measure.EDITS]
    return np.where(edits >= 0.75, np.fmax(nearness, edits), nearness)


def _codes_in_prose(record: Singles) -> Floats:
    """Of the whole record: a long code that both have, or else how nearly they do."""
    found, cover = record[:, measure.CODE_FOUND + 1], record[:, measure.CODE_COVER + 1]
    both_have_codes = ~np.isnan(record[:, measure.CODE_FOUND])
    shared = np.interp(found, (4, 5, 6, 8), (0.55, 0.65, 0.85, 0.95))
    return np.where(found > 0, shared, np.where(both_have_codes, 0.49 * cover, np.nan))


_SIMILARITIES: dict[str, Callable[[Singles], Singles | Floats]] = {
    "name": _words,
    "code": _words,
    "prose": lambda measures: _words(measures, typos=0.8),
    "date": lambda measures: measures[:, measure.EDITS],
    "number": _amounts,
}


class Agreement(NamedTuple):
    """Each is (comparisons, pairs): one for each field, and with prose one more for its codes."""

    levels: NDArray[np.uint8]
    rarities: Singles  # of the commoner value; NaN where there is none

    @classmethod
    def of(cls, measures: Singles, fields: list[Field]) -> Self:
        count = len(fields) + any(field.kind == "prose" for field in fields)
        similarities = np.empty((count, len(measures)), np.float32)
        similarities[len(fields) :] = _codes_in_prose(measures[:, -1])
        for at, field in enumerate(fields):
            own = measures[:, at]
            similarity = _SIMILARITIES[field.kind](own)
            similarities[at] = np.where(own[:, measure.EQUAL] == 1, 2, similarity)
        levels = (~np.isnan(similarities)).astype(np.uint8)
        for cut in _CUTS:
            levels += similarities >= cut
        rarities = np.full(levels.shape, np.nan, np.float32)
        rarities[: len(fields)] = measures[:, :-1, measure.RARITY].T
        return cls(levels, rarities)
