"""Estimating Fellegi and Sunter's model where fields are not independent.

There EM takes relatives for matches, so these get classes of their own.

- Products of one series, or places in one town, outnumber the matches. That shows, since no
  distinctive field of theirs is equal. A match must then be nearly a copy.
- People of one household are mixed with the matches. That shows, since a name that differs comes
  with another field that differs, far more often than errors would.
- So are other works of the same authors. Errors seldom leave nothing of a long title.
"""

import numpy as np
from scipy.special import expit

from engine._compute.arrays import Bools, Floats, Ints
from engine.linkage.fellegi_sunter import FellegiSunter, Sample
from engine.linkage.fields import Field, Name, Prose
from engine.linkage.levels import BLANK, CLOSE, EQUAL, SIMILAR
from engine.linkage.rivals import Contest

_MOSTLY = 0.4  # of the matches
_FEWEST_RELATIVES = 5  # pairs


def estimates(sample: Sample, fields: list[Field], variety: Ints) -> list[FellegiSunter]:
    """The model to trust with no marks, and then any that marks may prefer. `variety` is each
    field's count of distinct values."""
    is_linkage = sample.sources.max() >= 0
    by_one_field = FellegiSunter.of_one_field(int(variety.argmax()), len(sample.agreement.levels))
    if len(fields) == 1 and not is_linkage:
        return [by_one_field]
    free, (matches,) = FellegiSunter.by_em(sample, _seeds(sample, 0.4 if is_linkage else 0.8))

    m, is_person = free.m[0, : len(fields)], np.array([field.names == "person" for field in fields])
    is_equal, is_distinctive = m[:, EQUAL] >= _MOSTLY, _distinctive(free, fields, variety)
    is_other_person = is_person & (m[:, CLOSE:].sum(axis=1) < _MOSTLY)
    are_people = is_person.sum() > 1 and not is_other_person.any()  # whatever else their rows hold
    are_things = np.any(is_distinctive & is_equal) and not is_other_person.any()
    if is_linkage or are_people or are_things:
        is_relative = _housemates(sample, matches, fields)
        if not are_people:
            is_relative |= _other_works(sample, matches, fields)
        if not is_relative.any():
            return [free]
        # More rounds would turn the new class to strangers who share a name, who are many.
        shares = matches * np.array([~is_relative, is_relative])
        return [FellegiSunter.maximised(sample, shares), free]

    order = np.lexsort((-variety, ~is_other_person))
    copied = order[(is_other_person | is_distinctive | is_equal)[order]].tolist()
    return [_near_copies(sample, copied), free, by_one_field]


def _seeds(sample: Sample, even: float) -> Floats:
    """(1, pairs): a first guess at the matches, with even odds at this similarity."""
    count, seeds = sample.candidates.count, np.zeros((1, len(sample.similarities)))
    log_odds = 20.0 * (sample.similarities[:count] - even)
    seeds[0, :count] = expit(Contest(sample.candidates, sample.sources).settle(log_odds))
    return seeds


def _near_copies(sample: Sample, copied: list[int]) -> FellegiSunter:
    """With three classes of relatives, which start as bands of similarity."""
    similarities = sample.similarities
    cuts = np.quantile(np.append(similarities[: sample.candidates.count], 0), [0.3, 0.7, 0.95])
    bands = np.searchsorted(cuts, similarities)
    seeds = 0.5 * np.array([similarities > 0.9, bands == 1, bands == 2, bands == 3])
    return FellegiSunter.by_em(sample, seeds, copied)[0]


def _distinctive(model: FellegiSunter, fields: list[Field], variety: Ints) -> Bools:
    """A field that says nothing of a pair is passed over, as the time at which a row was made
    should be, unless it holds names."""
    tells = np.abs(model.m[0] - model.u)[: len(fields)].sum(axis=1) / 2 > 0.25
    tells |= [bool(field.names) or field.kind == Name.name for field in fields]
    return tells & (2 * variety >= np.max(variety * tells))


def _housemates(sample: Sample, matches: Floats, fields: list[Field]) -> Bools:
    """The pairs that differ in a name and in another field, where those two differ together."""
    levels, masses = sample.agreement.levels, sample.masses(matches)
    agrees, found = levels >= CLOSE, np.zeros(len(matches), bool)
    differs = (levels != BLANK) & ~agrees
    for name in np.flatnonzero([bool(field.names) for field in fields]):
        for other in set(range(len(levels))) - {name}:
            (both, name_alone), (other_alone, neither) = (
                [masses @ (first[name] & second[other]) for second in (differs, agrees)]
                for first in (differs, agrees)
            )
            is_usual = both > max(1.5 * name_alone, _FEWEST_RELATIVES)
            if is_usual and other_alone < neither / 6:
                found |= differs[name] & differs[other]
    return found


def _other_works(sample: Sample, matches: Floats, fields: list[Field]) -> Bools:
    """The pairs whose titles are unlike, where titles are often unlike and often equal."""
    found, masses = np.zeros(len(matches), bool), sample.masses(matches)
    for field, levels in zip(fields, sample.agreement.levels, strict=False):
        is_unlike = (levels != BLANK) & (levels < SIMILAR)
        is_split = min(masses @ is_unlike, masses @ (levels == EQUAL)) > masses.sum() / 4
        if field.names and field.kind == Prose.name and is_split:
            found |= is_unlike
    return found
