"""BoostMetric: a metric built from rank-one terms, as boosting builds a vote from weak learners."""

import numpy as np
from scipy.linalg import eigh
from scipy.special import logsumexp, softmax

from engine._compute.arrays import Floats, Ints
from engine.learners.base import Iterations, Report, Step
from engine.learners.triplets import TripletLearner, combine, gaps
from engine.spaces.metric import project_psd

_TRACE_PENALTY = 1e-7  # Shen et al.'s v


class BoostMetric(TripletLearner):
    """Minimises log Σ exp(−⟨A_r, M⟩), adding one trace-one, rank-one matrix at a time.

    C. Shen, J. Kim, L. Wang and A. van den Hengel, "Positive semidefinite metric learning with
    boosting", 2009.
    """

    max_iter: Iterations = 100

    def _solve(self, rows: Floats, triplets: Ints, report: Report) -> str:
        width = rows.shape[1]
        matrix, margins = np.zeros((width, width)), np.zeros(len(triplets))
        report(Step(np.ones(width), exponential_loss(margins)[0], 0.0))
        for step in range(self.max_iter):
            # The best weak learner is the top eigenvector of the loss's negative gradient in M.
            descent = combine(rows, triplets, -exponential_loss(margins)[1])
            (edge,), axis = eigh(descent, subset_by_index=[width - 1] * 2)
            if edge <= _TRACE_PENALTY:
                return "converged" if step else "stalled"
            gains = gaps(rows @ axis, triplets)
            weight = _line_search(margins, gains)
            matrix += weight * axis @ axis.T
            margins += weight * gains
            loss = exponential_loss(margins)[0] + _TRACE_PENALTY * np.trace(matrix)
            report(Step(project_psd(matrix), loss, (step + 1) / self.max_iter))
            if margins.min() > 0:
                return "converged"  # every triplet holds, so the loss would fall for ever
        return "max_iter"


def exponential_loss(margins: Floats) -> tuple[float, Floats]:
    """log Σ exp(−ρ_r), and its gradient in ρ."""
    return float(logsumexp(-margins)), -softmax(-margins)


def _line_search(margins: Floats, gains: Floats) -> float:
    """The weight of a new term, by Newton's method kept inside a bracket."""
    weight, low, high = 0.0, 0.0, 10 / np.abs(gains).mean()
    for _ in range(20):
        emphasis = softmax(-margins - weight * gains)
        mean = emphasis @ gains
        low, high = (weight, high) if mean > _TRACE_PENALTY else (low, weight)
        guess = weight + (mean - _TRACE_PENALTY) / (emphasis @ (gains - mean) ** 2 + 1e-100)
        if abs(guess - weight) <= 1e-3 * weight:
            break
        weight = guess if low < guess < high else (low + high) / 2
    return weight
