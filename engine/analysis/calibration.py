"""From a vote to probabilities that mean what they say."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, softmax

from engine.arrays import Floats, Ints
from engine.classifiers.base import Reference, Vote, favour

_LOOK = 16  # rows within which each class's nearest is sought
_PRIOR = np.array([3.0, 1.0])
_PRIOR_WEIGHT = 0.02  # keeps the slopes finite where every row is right


class Evidence(NamedTuple):
    """What each query shows for each class.

    A vote of few rows takes few values, so a second, continuous sign goes with it: the nearest
    row's distance over that of the class's own nearest row.
    """

    signs: Floats  # (2, queries, classes): the vote's score, and that closeness
    winners: Ints

    @classmethod
    def of(
        cls, vote: Vote, reference: Reference, queries: Floats, leave_out: Ints | None = None
    ) -> "Evidence":
        look = min(_LOOK, reference.available(leave_out))
        rows, distances = vote.rows[:, :look], vote.distances[:, :look]
        if rows.shape[1] < look:
            rows, distances = reference.index.nearest(queries, look, leave_out=leave_out)
        ratios = np.divide(
            distances[:, :1], distances, out=np.ones(rows.shape), where=distances > 0
        )
        scores = vote.scores(reference)
        closeness = np.zeros_like(scores)
        np.maximum.at(closeness, (np.arange(len(rows))[:, None], reference.labels[rows]), ratios)
        # A class with no row in sight is at least as far as the last row that is.
        closeness = np.maximum(closeness, ratios[:, -1:] * (look == _LOOK) * 0.9)
        return cls(np.stack([scores, closeness]), vote.winners(reference, scores))

    @classmethod
    def join(cls, parts: "list[Evidence]") -> "Evidence":
        signs, winners = zip(*parts, strict=True)
        return cls(np.concatenate(signs, axis=1), np.concatenate(winners))


@dataclass(frozen=True)
class Calibration:
    """p ∝ exp(vote · score + closeness · closeness). The rule's winner stays the most probable."""

    vote: float = float(_PRIOR[0])
    closeness: float = float(_PRIOR[1])

    @classmethod
    def fit(cls, evidence: Evidence, truth: Ints) -> Self:
        """Maximum likelihood, by Newton's method. The rows must not have shaped the metric."""
        signs, rows = evidence.signs, np.arange(len(truth))
        observed = signs[:, rows, truth].sum(axis=1)

        def assess(slopes: Floats) -> tuple[float, Floats]:
            logs = log_softmax(np.tensordot(slopes, signs, 1), axis=1)
            prior = _PRIOR_WEIGHT * np.sum((slopes - _PRIOR) ** 2) / 2
            return prior - logs[rows, truth].sum(), np.exp(logs)

        def newton_step(slopes: Floats, probabilities: Floats) -> Floats:
            weighted = signs * probabilities
            expected = weighted.sum(axis=2)  # (2, rows)
            gradient = expected.sum(axis=1) - observed + _PRIOR_WEIGHT * (slopes - _PRIOR)
            hessian = np.tensordot(weighted, signs, ((1, 2), (1, 2))) - expected @ expected.T
            free = (slopes > 0) | (gradient < 0)  # neither sign may count against its class
            hessian = hessian * np.outer(free, free) + _PRIOR_WEIGHT * np.eye(2)
            return np.linalg.solve(hessian, gradient * free)

        slopes = _PRIOR
        loss, probabilities = assess(slopes)
        step = newton_step(slopes, probabilities)
        while np.abs(step).max() > 1e-3:
            tried = (slopes - step).clip(min=0)
            tried_loss, probabilities = assess(tried)
            if tried_loss < loss:
                slopes, loss, step = tried, tried_loss, newton_step(tried, probabilities)
            else:
                step /= 2
        return cls(*slopes.round(6).tolist())  # the last bits depend on the classes' order

    def probabilities(self, evidence: Evidence) -> Floats:
        scores, closeness = evidence.signs
        return favour(
            softmax(self.vote * scores + self.closeness * closeness, axis=1), evidence.winners
        )
