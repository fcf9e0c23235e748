"""Fellegi and Sunter's model of a pair, and EM to learn it with no marks.

A match has each level of agreement with probability m, and two strangers with probability u, which
for an equal value is that value's frequency. Fields are taken to be independent within a class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

from engine._compute.arrays import Floats, Ints, Singles
from engine.linkage.levels import BLANK, EQUAL, LEVELS, SIMILAR, Agreement
from engine.linkage.pairs import Pairs
from engine.linkage.rivals import Contest

_ROUNDS = 10
_NEAR_COPY = np.array([0, 0.03, 0.02, 0.02, 0.02, 0.03, 0.04, 0.06, 0.08, 0.7])  # m, by level
_NEVER = 1e-5
_PRIOR_MATCHES = 5  # near copies, that stand behind every estimate of m
_TYPO_ALLOWANCE = 3.0  # since a table shows no frequency below one in its rows
_MOST_TAKEN = 0.9  # of a source's rows, in working out how many are left to match
# EM cannot tell matches from strangers by one field alone, so these log-odds stand, by level.
_ONE_FIELD = np.array([-7, -10, -7, -4, -2, -0.7, 0.3, 1.2, 2.2, 5])


class Sample(NamedTuple):
    """Candidates and then other pairs, which with their weights stand for all pairs of a table."""

    candidates: Pairs
    agreement: Agreement
    similarities: Singles
    weights: Floats
    sources: Ints  # by row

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
    def by_em(
        cls, sample: Sample, shares: Floats, copied: Sequence[int] = ()
    ) -> tuple[Self, Floats]:
        """From each class's share of each pair, to the model and its own shares."""
        count, contest = sample.candidates.count, Contest(sample.candidates, sample.sources)
        for _ in range(_ROUNDS):
            model = cls.maximised(sample, shares, copied)
            evidence = model._evidence(sample.agreement, model.weights(sample.agreement))
            against = _against(evidence)
            log_odds = evidence[0] - against
            log_odds[:count] = contest.settle(log_odds[:count])
            shares = np.vstack([expit(log_odds), np.exp(evidence[1:] - against) * expit(-log_odds)])
        return model, shares

    @classmethod
    def maximised(cls, sample: Sample, shares: Floats, copied: Sequence[int] = ()) -> Self:
        """EM's second step. In the `copied` fields a match is a near copy, and in the first of them
        relatives are never equal."""
        masses = sample.weights * np.vstack([shares, (1 - shares.sum(axis=0)).clip(min=0)])
        masses[0] = sample.masses(shares[0])
        counts = np.array(
            [
                [np.bincount(own, mass, LEVELS) for own in sample.agreement.levels]
                for mass in masses
            ],
            float,
        )
        counts[0] += _PRIOR_MATCHES * _NEAR_COPY
        counts[:-1] += 0.1
        counts[-1] += 0.5
        counts[..., BLANK] = 0
        shapes = counts / counts.sum(axis=-1, keepdims=True)
        m, u = shapes[:-1], shapes[-1]
        m[0] = list(map(_monotone, m[0], u))
        m[0, [*copied]], m[1:, [*copied[:1]], EQUAL] = _NEAR_COPY, _NEVER
        shapes[..., BLANK] = 1  # a blank is no evidence
        totals = masses.sum(axis=1) + 1
        priors = np.log(totals[:-1] / totals[-1])
        priors[0] += scarcity(totals[0], sample.sources)
        return cls(m, u, priors)

    @classmethod
    def of_one_field(cls, field: int, comparisons: int) -> Self:
        """In any other, only an equal value counts, by its rarity."""
        m, u = np.ones((1, comparisons, LEVELS)), np.ones((comparisons, LEVELS))
        prior = _ONE_FIELD[BLANK]
        u[field] = np.exp(prior - _ONE_FIELD)
        m[0, field, EQUAL] = np.exp(_ONE_FIELD[EQUAL] - prior)  # to which its rarity adds
        return cls(m, u, np.array([prior]))

    def weights(self, agreement: Agreement) -> Floats:
        """(comparisons, pairs): the evidence for a match, against strangers. Likeness to a common
        value counts for little more than being equal to it."""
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
