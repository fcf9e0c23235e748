"""From a vote to probabilities that mean what they say."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from engine._compute.arrays import Floats, Ints
from engine.rules.base import Reference, Vote, favour
from engine.rules.calibration import SURROUNDING_ROWS, Calibration, Support
from engine.rules.policy import Policy

_PRIOR = np.array([3.0, 1.0, 0.0, 0.0])
_PRIOR_WEIGHT = 0.02  # keeps the slopes finite where every row is right
_SCORE_FLOOR = 0.15  # of a class's share of the rows. A lower score is not believed
_TREND_FLOOR = 1e-6  # of a trend's probability
_MAX_STEPS, _TOLERANCE = 50, 1e-5  # the second in units of log-likelihood


@dataclass(frozen=True)
class SoftmaxCalibration(Calibration):
    """p ∝ exp(vote · score + closeness · closeness) · score^power · (the trend's own)^trend. The
    rule's winner stays the most probable."""

    vote: float = float(_PRIOR[0])
    closeness: float = float(_PRIOR[1])
    power: float = float(_PRIOR[2])
    trend: float = float(_PRIOR[3])

    @staticmethod
    def signals(
        reference: Reference, vote: Vote, scores: Floats, rows: Ints, distances: Floats
    ) -> Floats:
        """A vote of few rows takes few values, so a continuous signal goes with it: the nearest
        row's distance over that of the class's own nearest row. A smooth vote is nearly a
        probability already, so the third signal is its logarithm. The fourth is the logarithm of
        the trend's probability, which ranks unlikely classes where the vote's noise hides them."""
        nearest = distances[:, :1]
        ratios = np.divide(nearest, distances, out=np.ones(rows.shape), where=distances > 0)
        closeness = np.zeros_like(scores)
        np.maximum.at(closeness, (np.arange(len(rows))[:, None], reference.labels[rows]), ratios)
        if rows.shape[1] == SURROUNDING_ROWS:  # a class that is not among them lies beyond the last
            closeness = np.maximum(closeness, 0.9 * ratios[:, -1:])
        floor = _SCORE_FLOOR * np.maximum(reference.class_sizes, 1) / len(reference.labels)
        floored = floor * np.logaddexp(0, scores / floor) + 1e-3 * floor
        trend = np.zeros_like(scores) if vote.trusted_trend is None else vote.trusted_trend
        # As far as the trend is not to be believed, the scores stand in for it.
        trend = trend + (1 - trend.sum(axis=1, keepdims=True)).clip(min=0) * floored
        return np.stack([scores, closeness, np.log(floored), np.log(trend + _TREND_FLOOR)])

    @classmethod
    def fit(cls, support: Support, truth: Ints) -> Self:
        """By maximum likelihood."""
        observed = support.signals[:, np.arange(len(truth)), truth].sum(axis=1)
        signals = support.signals[..., ~support.absent] if support.absent.any() else support.signals
        signals = np.ascontiguousarray(signals.mT)  # numpy is slow to reduce short contiguous rows

        def loss(slopes: Floats) -> tuple[float, Floats, Floats]:
            logits, drift = np.einsum("i,icr->cr", slopes, signals), slopes - _PRIOR
            tops = logits.max(axis=0)
            odds = np.exp(logits - tops)
            totals = odds.sum(axis=0)
            value = np.sum(tops + np.log(totals)) - slopes @ observed
            weighted = signals * (odds / totals)
            means = weighted.sum(axis=1)
            flat = len(slopes), -1
            hessian = weighted.reshape(flat) @ signals.reshape(flat).T - means @ means.T
            return (
                value + _PRIOR_WEIGHT * drift @ drift / 2,
                means.sum(axis=1) - observed + _PRIOR_WEIGHT * drift,
                hessian + _PRIOR_WEIGHT * np.eye(len(slopes)),
            )

        slopes = _minimise_nonnegative(loss, _PRIOR)  # no signal may count against its class
        # Rounded, since the last bits follow the classes' order.
        vote, closeness, power, trend = slopes.round(4).tolist()
        return cls(vote=vote, closeness=closeness, power=power, trend=trend)

    def expected(self, support: Support) -> Floats:
        scores, closeness, logarithm, trend = support.signals
        logits = self.vote * scores + self.closeness * closeness + self.power * logarithm
        logits += self.trend * trend
        logits[:, support.absent] = -np.inf
        probabilities = softmax(logits, axis=1)
        if support.hedge is not None:
            probabilities = support.hedge.applied(probabilities)
        return favour(probabilities, support.winners)

    def decide(self, support: Support, policy: Policy) -> tuple[Ints, Floats]:
        probabilities = self.expected(support)
        winners = policy.choose(probabilities) if policy.needs_probabilities else support.winners
        return winners, probabilities


def _minimise_nonnegative(
    loss: Callable[[Floats], tuple[float, Floats, Floats]], x: Floats
) -> Floats:
    """Newton's method, from a convex loss's value, gradient and Hessian. `auto` calibrates every
    candidate, and L-BFGS-B takes several times as long."""
    value, gradient, hessian = loss(x)
    for _ in range(_MAX_STEPS):
        lower = np.linalg.cholesky(hessian)
        step = nnls(lower.T, lower.T @ x - np.linalg.solve(lower, gradient))[0] - x
        while -gradient @ step > _TOLERANCE and (tried := loss(x + step))[0] >= value:
            step /= 2
        if not -gradient @ step > _TOLERANCE:
            return x + step
        x, (value, gradient, hessian) = x + step, tried
    return x
