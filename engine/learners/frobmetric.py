"""FrobMetric: a soft-margin problem with a Frobenius norm, solved in its dual."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.optimize import Bounds, minimize

from engine._compute.arrays import Floats, Ints
from engine.learners.base import Iterations, Report, Step
from engine.learners.triplets import TripletLearner, combine, gaps
from engine.spaces.metric import gram, project_psd, stretch

_GAP = 1e-6  # the share of the objective by which primal and dual may differ


class FrobMetric(TripletLearner):
    """Minimises ½‖M‖² + (C/m) Σ max(0, 1 − ⟨A_r, M⟩) over m triplets.

    The formulation is that of C. Shen et al., as Zou et al. use it.
    """

    C: Annotated[
        float,
        Field(gt=0, le=1e12, description="The price of broken triplets, for rows within [-1, 1]."),
    ] = 1.0
    max_iter: Iterations = 100

    _triplets_per_row = 16

    def _guide(self, factor: Floats) -> Floats:
        """Halfway to Euclidean. M drops whole directions, and neighbours that were found without
        them would lie far apart along them, and so keep them out."""
        if factor.ndim == 1:
            return factor
        return project_psd(gram(factor) / np.sum(factor**2) + np.eye(len(factor)) / len(factor))

    def _solve(self, rows: Floats, triplets: Ints, report: Report) -> str:
        count, best, evaluations = len(triplets), self.C, 0
        report(Step(np.ones(rows.shape[1]), best, 0.0))  # the objective as M shrinks to 0

        def negated_dual(shares: Floats) -> tuple[float, Floats]:
            nonlocal best, evaluations
            value, gradient, factor = dual(shares, rows, triplets, self.C)
            primal = np.sum(gram(factor) ** 2) / 2 + self.C * gradient.clip(min=0).mean()
            evaluations += 1
            if primal < best and factor.any():  # the dual rises steadily, but the primal may not
                best = primal
                report(Step(factor, primal, min(1, evaluations / self.max_iter)))
            if best - value <= _GAP * best:
                raise StopIteration
            return -value * count / self.C, -gradient

        try:
            options = {"maxiter": self.max_iter, "ftol": 0, "gtol": 1e-9, "maxcor": 5}
            result = minimize(
                negated_dual, np.ones(count), jac=True, bounds=Bounds(0, 1), options=options
            )
        except StopIteration:
            return "converged" if best < self.C else "stalled"
        if best == self.C:
            return "stalled"
        return "max_iter" if result.status == 1 else "converged"


def dual(shares: Floats, rows: Floats, triplets: Ints, C: float) -> tuple[float, Floats, Floats]:
    """The dual objective Σ u − ½‖M‖², its gradient in u, and a factor of M = (Σ u_r A_r)₊.

    `shares` are u as fractions of its bound C/m.
    """
    multipliers = shares * (C / len(triplets))  # (triplets,)
    factor = project_psd(combine(rows, triplets, multipliers))  # (d, d)
    value = multipliers.sum() - np.sum(gram(factor) ** 2) / 2
    return value, 1 - gaps(stretch(rows, factor), triplets), factor
