"""From a vote to probabilities that mean what they say."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from engine._compute.arrays import Bools, Floats, Ints
from engine.rules.base import Reference, Vote, favour

_LOOK = 16  # rows within which each class's nearest is sought
_PRIOR = np.array([3.0, 1.0])
_PRIOR_WEIGHT = 0.02  # keeps the slopes finite where every row is right


class Support(NamedTuple):
    """How much each query's neighbours support each class.

    A vote of few rows takes few values, so a second, continuous sign goes with it: the nearest
    row's distance over that of the class's own nearest row.
    """

    signs: Floats  # (2, queries, classes): the vote's score, and that closeness
    winners: Ints
    absent: Bools  # the classes that have no row to vote for them

    @classmethod
    def of(
        cls, vote: Vote, reference: Reference, queries: Floats, leave_out: Ints | None = None
    ) -> "Support":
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
        absent = reference.class_sizes == 0
        return cls(np.stack([scores, closeness]), vote.winners(reference, scores), absent)

    @classmethod
    def join(cls, parts: "list[Support]") -> "Support":
        signs, winners, absent = zip(*parts, strict=True)
        return cls(np.concatenate(signs, axis=1), np.concatenate(winners), absent[0])


@dataclass(frozen=True)
class Calibration:
    """p ∝ exp(vote · score + closeness · closeness). The rule's winner stays the most probable."""

    vote: float = float(_PRIOR[0])
    closeness: float = float(_PRIOR[1])

    @classmethod
    def fit(cls, support: Support, truth: Ints) -> Self:
        """By maximum likelihood. The rows must not have shaped the metric."""
        signs = support.signs[:, :, ~support.absent] if support.absent.any() else support.signs
        observed = support.signs[:, np.arange(len(truth)), truth].sum(axis=1)

        def loss(slopes: Floats) -> tuple[float, Floats]:
            logits, drift = np.tensordot(slopes, signs, 1), slopes - _PRIOR
            odds = np.exp(logits - (tops := logits.max(axis=1, keepdims=True)))
            totals = odds.sum(axis=1, keepdims=True)
            value = np.sum(tops + np.log(totals)) - slopes @ observed
            gradient = np.tensordot(signs, odds / totals) - observed
            return value + _PRIOR_WEIGHT * drift @ drift / 2, gradient + _PRIOR_WEIGHT * drift

        # Neither sign may count against its class.
        slopes = minimize(loss, _PRIOR, jac=True, bounds=[(0, None)] * 2).x
        return cls(*slopes.round(4).tolist())  # the last bits depend on the classes' order

    def probabilities(self, support: Support) -> Floats:
        scores, closeness = support.signs
        logits = np.where(support.absent, -np.inf, self.vote * scores + self.closeness * closeness)
        return favour(softmax(logits, axis=1), support.winners)
