"""From a vote to probabilities that mean what they say."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from engine._compute.arrays import Floats, Ints
from engine.rules.base import Reference, favour
from engine.rules.calibration import SURROUNDING_ROWS, Calibration, Support
from engine.rules.policy import Policy

_PRIOR = np.array([3.0, 1.0, 0.0])
_PRIOR_WEIGHT = 0.02  # keeps the slopes finite where every row is right
_SCORE_FLOOR = 0.15  # of a class's share of the rows. A lower score is not believed


@dataclass(frozen=True)
class SoftmaxCalibration(Calibration):
    """p ∝ exp(vote · score + closeness · closeness) · score^power. The rule's winner stays the
    most probable."""

    vote: float = float(_PRIOR[0])
    closeness: float = float(_PRIOR[1])
    power: float = float(_PRIOR[2])

    @staticmethod
    def signals(reference: Reference, scores: Floats, rows: Ints, distances: Floats) -> Floats:
        """A vote of few rows takes few values, so a continuous signal goes with it: the nearest
        row's distance over that of the class's own nearest row. A smooth vote is nearly a
        probability already, so the third signal is its logarithm."""
        nearest = distances[:, :1]
        ratios = np.divide(nearest, distances, out=np.ones(rows.shape), where=distances > 0)
        closeness = np.zeros_like(scores)
        np.maximum.at(closeness, (np.arange(len(rows))[:, None], reference.labels[rows]), ratios)
        if rows.shape[1] == SURROUNDING_ROWS:  # a class that is not among them lies beyond the last
            closeness = np.maximum(closeness, 0.9 * ratios[:, -1:])
        floor = _SCORE_FLOOR * np.maximum(reference.class_sizes, 1) / len(reference.labels)
        logarithm = np.log(floor * np.logaddexp(0, scores / floor) + 1e-3 * floor)
        return np.stack([scores, closeness, logarithm])

    @classmethod
    def fit(cls, support: Support, truth: Ints) -> Self:
        """By maximum likelihood."""
        observed = support.signals[:, np.arange(len(truth)), truth].sum(axis=1)
        signals = support.signals[..., ~support.absent] if support.absent.any() else support.signals
        signals = np.ascontiguousarray(signals.mT)  # numpy is slow to reduce short contiguous rows

        def loss(slopes: Floats) -> tuple[float, Floats]:
            logits, drift = np.tensordot(slopes, signals, 1), slopes - _PRIOR
            tops = logits.max(axis=0)
            odds = np.exp(logits - tops)
            totals = odds.sum(axis=0)
            value = np.sum(tops + np.log(totals)) - slopes @ observed
            gradient = np.tensordot(signals, odds / totals) - observed
            return value + _PRIOR_WEIGHT * drift @ drift / 2, gradient + _PRIOR_WEIGHT * drift

        # No signal may count against its class.
        slopes = minimize(loss, _PRIOR, jac=True, bounds=[(0, None)] * 3).x
        vote, closeness, power = slopes.round(4).tolist()  # the last bits follow the classes' order
        return cls(vote=vote, closeness=closeness, power=power)

    def expected(self, support: Support) -> Floats:
        scores, closeness, logarithm = support.signals
        logits = self.vote * scores + self.closeness * closeness + self.power * logarithm
        logits[:, support.absent] = -np.inf
        probabilities = softmax(logits, axis=1)
        if support.hedge is not None:
            probabilities = support.hedge.applied(probabilities)
        return favour(probabilities, support.winners)

    def decide(self, support: Support, policy: Policy) -> tuple[Ints, Floats]:
        probabilities = self.expected(support)
        winners = policy.choose(probabilities) if policy.needs_probabilities else support.winners
        return winners, probabilities
