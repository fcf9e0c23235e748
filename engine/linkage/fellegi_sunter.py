"""Fellegi and Sunter's model of a pair, learned by EM with no marks.

A match has each level of agreement with probability m, and two strangers with probability u, which
for an equal value is that value's frequency. Fields are taken to be independent within a class.
Where they are not, EM mistakes relatives for matches, and these then get classes of their own.

- Products of one series, or places in one town, outnumber the matches. That shows, since no
  distinctive field of theirs is equal. A match must then be nearly a copy.
- People of one household are mixed with the matches. That shows, since a name that differs comes
  with another field that differs far more often than errors would.
- So are other works of the same authors. Errors seldom leave nothing of a long title.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

from engine._compute.arrays import Bools, Floats, Ints, Singles
from engine.linkage.fields import Field, Name, Prose
from engine.linkage.levels import BLANK, CLOSE, EQUAL, LEVELS, SIMILAR, Agreement
from engine.linkage.pairs import Pairs
from engine.linkage.rivals import Contest

_ROUNDS = 10
_NEAR_COPY = np.array([0, 0.03, 0.02, 0.02, 0.02, 0.03, 0.04, 0.06, 0.08, 0.7])  # m, by level
_NEVER = 1e-5
_PRIOR_MATCHES = 5  # near copies, that stand behind every estimate of m
_TYPO_ALLOWANCE = 3.0  # since a table shows no frequency below one in its rows
_LEAST_EQUAL = 0.4  # of the matches, in some distinctive field
_FEWEST_RELATIVES = 5  # pairs
_MOST_TAKEN = 0.9  # of a source's rows, in working out how many are left to match
# EM cannot tell matches from strangers by one field alone, so these log-odds stand, by level.
_ONE_FIELD = np.array([0, -10, -7, -4, -2, -0.7, 0.3, 1.2, 2.2, 5])


class Sample(NamedTuple):
    """Candidates and then other pairs, which with their weights stand for all pairs of a table."""

    candidates: Pairs
    agreement: Agreement
    similarities: Singles
    weights: Floats

    def masses(self, matches: Floats) -> Floats:
        """How many matches each pair stands for. One that is no candidate is never found."""
        return matches * self.weights * (np.arange(len(matches)) < self.candidates.count)


@dataclass(frozen=True, eq=False)
class FellegiSunter:
    """The first class is the matches, and any others are relatives."""

    m: Floats  # (classes, comparisons, levels)
    u: Floats  # (comparisons, levels)
    priors: Floats  # each class's log-odds against strangers

    @classmethod
    def fit(cls, sample: Sample, sources: Ints, fields: list[Field], variety: Ints) -> Self:
        """`variety` is each field's count of distinct values."""
        count, contest = sample.candidates.count, Contest(sample.candidates, sources)
        similarities, is_linkage = sample.similarities, sources.max() >= 0
        if len(variety) == 1 and not is_linkage:
            return cls._of_one_field(len(sample.agreement.levels))
        seeds = np.zeros((1, len(similarities)))
        log_odds = 20.0 * (similarities[:count] - (0.4 if is_linkage else 0.8))
        seeds[0, :count] = expit(contest.settle(log_odds))
        model, (matches,) = cls._by_em(sample, seeds, contest, copied=[])
        is_distinctive, is_equal = (
            model._distinctive(fields, variety),
            model._mostly_equal(len(variety)),
        )
        if is_linkage or np.any(is_distinctive & is_equal):
            is_relative = _housemates(sample, matches, fields) | _other_works(
                sample, matches, fields
            )
            seeds = matches * np.array([~is_relative, is_relative])
            # More rounds would turn the new class to strangers who share a name, who are many.
            return cls._maximised(sample, seeds, sources, copied=[]) if is_relative.any() else model
        bands = np.searchsorted(np.quantile(similarities[:count], [0.3, 0.7, 0.95]), similarities)
        seeds = 0.5 * np.array([similarities > 0.9, bands == 1, bands == 2, bands == 3])
        by_variety = np.argsort(-variety, kind="stable")
        copied = by_variety[(is_distinctive | is_equal)[by_variety]].tolist()
        return cls._by_em(sample, seeds, contest, copied)[0]

    def weights(self, agreement: Agreement) -> Floats:
        """(comparisons, pairs): the evidence for a match, against strangers. Likeness to a
        common value counts for little more than being equal to it."""
        weights = np.empty(agreement.levels.shape)
        for at, (m, u) in enumerate(zip(self.m[0], self.u, strict=True)):
            ratios, most = np.log(m / u), np.full(LEVELS, np.log(m[SIMILAR:].max()))
            ratios[EQUAL] = np.inf
            most[:EQUAL] += _TYPO_ALLOWANCE
            levels = agreement.levels[at].astype(np.intp)
            np.fmin(ratios[levels], most[levels] + agreement.rarities[at], out=weights[at])
        return weights

    def log_odds(self, agreement: Agreement, weights: Floats) -> Floats:
        evidence = self._evidence(agreement, weights)
        return evidence[0] - _against(evidence)

    def _evidence(self, agreement: Agreement, weights: Floats) -> Floats:
        """(classes, pairs): each class's log-odds against strangers."""
        evidence = self.priors[:, None] + weights.sum(axis=0)
        for at, levels in enumerate(agreement.levels if len(evidence) > 1 else ()):
            evidence[1:] += np.log(self.m[1:, at] / self.m[0, at])[:, levels]
        return evidence

    @classmethod
    def _by_em(
        cls, sample: Sample, shares: Floats, contest: Contest, copied: list[int]
    ) -> tuple[Self, Floats]:
        """It starts from `shares` (classes, pairs). In the `copied` fields a match is a near
        copy, and in the first of them relatives are never equal."""
        count = sample.candidates.count
        for _ in range(_ROUNDS):
            model = cls._maximised(sample, shares, contest.sources, copied)
            evidence = model._evidence(sample.agreement, model.weights(sample.agreement))
            against = _against(evidence)
            log_odds = evidence[0] - against
            log_odds[:count] = contest.settle(log_odds[:count])
            shares = np.vstack([expit(log_odds), np.exp(evidence[1:] - against) * expit(-log_odds)])
        return model, shares

    @classmethod
    def _maximised(cls, sample: Sample, shares: Floats, sources: Ints, copied: list[int]) -> Self:
        masses = sample.weights * np.vstack([shares, (1 - shares.sum(axis=0)).clip(min=0)])
        masses[0] = sample.masses(shares[0])
        counts = np.array(
            [[np.bincount(own, mass, LEVELS) for own in sample.agreement.levels] for mass in masses]
        )
        counts[0] += _PRIOR_MATCHES * _NEAR_COPY
        counts += 0.1
        counts[-1] += 0.4
        counts[..., BLANK] = 0
        shapes = counts / counts.sum(axis=-1, keepdims=True)
        m, u = shapes[:-1], shapes[-1]
        m[0] = list(map(_monotone, m[0], u))
        m[0, copied], m[1:, copied[:1], EQUAL] = _NEAR_COPY, _NEVER
        shapes[..., BLANK] = 1  # a blank is no evidence
        totals = masses.sum(axis=1) + 1
        priors = np.log(totals[:-1] / totals[-1])
        priors[0] += scarcity(totals[0], sources)
        return cls(m, u, priors)

    @classmethod
    def _of_one_field(cls, comparisons: int) -> Self:
        m, u = np.ones((1, comparisons, LEVELS)), np.ones((comparisons, LEVELS))
        prior = -7.0
        u[0, 1:] = np.exp(prior - _ONE_FIELD[1:])
        m[0, 0, EQUAL] = np.exp(_ONE_FIELD[EQUAL] - prior)  # its rarity only adds to that
        return cls(m, u, np.array([prior]))

    def _distinctive(self, fields: list[Field], variety: Ints) -> Bools:
        """A field that says nothing of a pair is passed over, as the time at which a row was made
        should be, unless it holds names."""
        tells = np.abs(self.m[0] - self.u)[: len(variety)].sum(axis=1) / 2 > 0.25
        tells |= [field.is_naming or field.kind == Name.name for field in fields]
        return tells & (2 * variety >= np.max(variety * tells))

    def _mostly_equal(self, fields: int) -> Bools:
        return self.m[0, :fields, EQUAL] >= _LEAST_EQUAL


def _housemates(sample: Sample, matches: Floats, fields: list[Field]) -> Bools:
    """The pairs that differ in a name and in another field, where those two differ together."""
    levels, masses = sample.agreement.levels, sample.masses(matches)
    agrees, found = levels >= CLOSE, np.zeros(len(matches), bool)
    differs = (levels != BLANK) & ~agrees
    for name in np.flatnonzero([field.is_naming for field in fields]):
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
        if field.is_naming and field.kind == Prose.name and is_split:
            found |= is_unlike
    return found


def _against(evidence: Floats) -> Floats:
    """The log-odds of any class but the matches, against strangers."""
    return np.logaddexp.reduce(evidence[1:], axis=0, initial=0)


def _monotone(m: Floats, u: Floats) -> Floats:
    """So that closer agreement is never weaker evidence."""
    m, u = m[1:], u[1:]
    smoothed = u * np.exp(isotonic_regression(np.log(m / u), weights=np.sqrt(m * u) + m).x)
    return np.append(0, smoothed / smoothed.sum())


def scarcity(matches: float, sources: Ints) -> float:
    """Across sources the prior is that of a pair among the rows that are still unmatched."""
    sizes = np.bincount(sources[sources >= 0])
    sizes = sizes[sizes > 0]
    if len(sizes) < 2:
        return 0.0
    taken = 2 * matches / (len(sizes) * (len(sizes) - 1)) / sizes
    return float(-2 * np.log1p(-taken.clip(max=_MOST_TAKEN)).mean())
