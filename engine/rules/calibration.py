"""From a vote to probabilities that mean what they say, or to a number's likely error."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

from engine._compute.arrays import Bools, Floats, Ints
from engine.rules.base import Reference, Vote, favour

_LOOK = 16  # rows within which each class's nearest is sought
_PRIOR = np.array([3.0, 1.0, 0.0])
_FLOOR = 0.15  # of a class's share of the rows: about the least that its score is believed
_PRIOR_WEIGHT = 0.02  # keeps the slopes finite where every row is right


class Support(NamedTuple):
    """How much each query's neighbours support each class.

    A vote of few rows takes few values, so a second, continuous sign goes with it: the nearest
    row's distance over that of the class's own nearest row. A smooth vote is nearly a probability
    already, so the third is its logarithm. A number has three signs of its error instead.
    """

    signs: Floats  # (3, queries, classes)
    winners: NDArray[Any]
    absent: Bools  # the classes that have no row to vote for them

    @classmethod
    def of(
        cls, vote: Vote, reference: Reference, queries: Floats, leave_out: Ints | None = None
    ) -> "Support":
        look = min(_LOOK, reference.available(leave_out))
        rows, distances = vote.rows[:, :look], vote.distances[:, :look]
        if rows.shape[1] < look:
            rows, distances = reference.index.nearest(queries, look, leave_out=leave_out)
        scores = vote.scores(reference)
        if reference.values is not None:
            signs = _signs_of_spread(reference, scores, rows, distances)
            return cls(signs, scores[:, 0], np.zeros(1, bool))
        ratios = np.divide(
            distances[:, :1], distances, out=np.ones(rows.shape), where=distances > 0
        )
        closeness = np.zeros_like(scores)
        np.maximum.at(closeness, (np.arange(len(rows))[:, None], reference.labels[rows]), ratios)
        # A class with no row in sight is at least as far as the last row that is.
        closeness = np.maximum(closeness, ratios[:, -1:] * (look == _LOOK) * 0.9)
        absent = reference.class_sizes == 0
        floor = _FLOOR * np.maximum(reference.class_sizes, 1) / len(reference.labels)
        logarithm = np.log(floor * np.logaddexp(0, scores / floor) + 1e-3 * floor)
        return cls(
            np.stack([scores, closeness, logarithm]), vote.winners(reference, scores), absent
        )

    @classmethod
    def join(cls, parts: "list[Support]") -> "Support":
        signs, winners, absent = zip(*parts, strict=True)
        return cls(np.concatenate(signs, axis=1), np.concatenate(winners), absent[0])


def _signs_of_spread(
    reference: Reference, numbers: Floats, rows: Ints, distances: Floats
) -> Floats:
    """The logarithms of how far the near rows' numbers lie from the prediction, of how far the
    rows themselves lie, and of the prediction's size."""
    strays = np.abs(reference.truth[rows] - numbers).mean(axis=1, keepdims=True)
    far, floor = distances.mean(axis=1, keepdims=True), 0.02 * reference.spread
    return np.log([strays + floor, far + 1e-3, np.abs(numbers) + 10 * floor])


@dataclass(frozen=True)
class Spread:
    """How far off a predicted number tends to be: `size` times a power of each sign."""

    size: float = 1.0
    powers: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0])

    @classmethod
    def fit(cls, support: Support, truth: Floats) -> Self:
        """By Laplace's likelihood. The rows must not have shaped the prediction."""
        signs, errors = support.signs[:, :, 0], np.abs(truth - support.winners) + 1e-300
        centre, unit = signs.mean(axis=1), errors.mean()
        signs = np.vstack([np.ones(len(truth)), signs - centre[:, None]])

        def loss(weights: Floats) -> tuple[float, Floats]:
            ratios = errors / unit * np.exp(-(logs := weights @ signs))
            return np.sum(ratios + logs) + weights @ weights, signs @ (1 - ratios) + 2 * weights

        level, *powers = minimize(
            loss, np.zeros(4), jac=True, bounds=[(None, None), *[(0, 1)] * 3]
        ).x
        return cls(float(unit * np.exp(level - powers @ centre)), list(map(float, powers)))

    def scales(self, support: Support) -> Floats:
        powers = np.array(self.powers)[:, None]
        return self.size * np.exp(np.sum(powers * support.signs[:, :, 0], axis=0))


@dataclass(frozen=True)
class Calibration:
    """p ∝ exp(vote · score + closeness · closeness) · score^power. The rule's winner stays the
    most probable."""

    vote: float = float(_PRIOR[0])
    closeness: float = float(_PRIOR[1])
    power: float = float(_PRIOR[2])

    @classmethod
    def fit(cls, support: Support, truth: Ints) -> Self:
        """By maximum likelihood. The rows must not have shaped the metric."""
        signs = support.signs[:, :, ~support.absent] if support.absent.any() else support.signs
        signs = np.ascontiguousarray(signs.mT)  # numpy is slow to reduce short contiguous rows
        observed = support.signs[:, np.arange(len(truth)), truth].sum(axis=1)

        def loss(slopes: Floats) -> tuple[float, Floats]:
            logits, drift = np.tensordot(slopes, signs, 1), slopes - _PRIOR
            odds = np.exp(logits - (tops := logits.max(axis=0)))
            totals = odds.sum(axis=0)
            value = np.sum(tops + np.log(totals)) - slopes @ observed
            gradient = np.tensordot(signs, odds / totals) - observed
            return value + _PRIOR_WEIGHT * drift @ drift / 2, gradient + _PRIOR_WEIGHT * drift

        # No sign may count against its class.
        slopes = minimize(loss, _PRIOR, jac=True, bounds=[(0, None)] * 3).x
        return cls(*slopes.round(4).tolist())  # the last bits depend on the classes' order

    def probabilities(self, support: Support) -> Floats:
        scores, closeness, logarithm = support.signs
        logits = self.vote * scores + self.closeness * closeness + self.power * logarithm
        logits[:, support.absent] = -np.inf
        return favour(softmax(logits, axis=1), support.winners)
