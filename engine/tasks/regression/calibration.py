"""How far off a predicted number is likely to be."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.optimize import minimize

from engine._compute.arrays import Floats, Ints
from engine.model.assessment import Assessment
from engine.model.predictor import Decision
from engine.rules.base import Reference, Vote
from engine.rules.calibration import Calibration, Support
from engine.rules.policy import Policy
from engine.tables import Dataset


def disagreement(reference: Reference, numbers: Floats, rows: Ints) -> Floats:
    """(queries, 1): how far the rows' own numbers lie from each prediction. It is never 0."""
    gaps = np.abs(reference.truth[rows] - numbers).mean(axis=1, keepdims=True)
    return gaps + 0.02 * reference.spread


@dataclass(frozen=True)
class Spread(Calibration):
    """The likely error is `size` times a power of each signal."""

    enough_rows = 1000  # every row has an error to learn from, where few are of a wrong class

    size: float = 1.0
    powers: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0])

    @staticmethod
    def signals(
        reference: Reference, vote: Vote, scores: Floats, rows: Ints, distances: Floats
    ) -> Floats:
        """The logarithms of the near rows' disagreement, of their distance, and of the size of the
        prediction."""
        distance = distances.mean(axis=1, keepdims=True) + 1e-3
        size = np.abs(scores) + 0.2 * reference.spread
        return np.log([disagreement(reference, scores, rows), distance, size])

    @classmethod
    def fit(cls, support: Support, truth: Floats) -> Self:
        """By Laplace's likelihood."""
        signals, errors = support.signals[:, :, 0], np.abs(truth - support.winners) + 1e-300
        centre, unit = signals.mean(axis=1), errors.mean()
        design = np.vstack([np.ones(len(truth)), signals - centre[:, None]])

        def loss(weights: Floats) -> tuple[float, Floats]:
            logs = weights @ design
            ratios = errors / unit * np.exp(-logs)
            return np.sum(ratios + logs) + weights @ weights, design @ (1 - ratios) + 2 * weights

        bounds = [(None, None), (0, 1), (0, 1), (0, 1)]
        level, *powers = minimize(loss, np.zeros(4), jac=True, bounds=bounds).x
        size = unit * np.exp(level - powers @ centre)
        return cls(size=float(size), powers=list(map(float, powers)))

    def expected(self, support: Support) -> Floats:
        return support.winners[:, None]

    def decide(self, support: Support, policy: Policy) -> tuple[Floats, Floats]:
        logs = np.array(self.powers)[:, None] * support.signals[:, :, 0]
        spread = self.size * np.exp(logs.sum(axis=0))
        return support.winners, spread if support.hedge is None else spread + support.hedge.fallback


@dataclass(frozen=True, eq=False)
class NumberAssessment(Assessment):
    spread: Floats  # the likely size of each error

    @classmethod
    def of(cls, data: Dataset, decisions: Iterable[Decision]) -> Self:
        predicted, spread = np.empty(len(data)), np.empty(len(data))
        for decision in decisions:
            predicted[decision.at], spread[decision.at] = decision.winners, decision.uncertainty
        return cls(truth=data.y.truth, groups=data.groups, predicted=predicted, spread=spread)

    @property
    def losses(self) -> Floats:
        return (self.truth - self.predicted) ** 2

    @property
    def conformity(self) -> Floats:
        return -np.abs(self.truth - self.predicted) / self.spread
