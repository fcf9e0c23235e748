"""Information-theoretic metric learning."""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine._compute.arrays import Floats
from engine._compute.kernels import loose_kernel
from engine.learners.base import Iterations, MetricLearner, Report, Step
from engine.learners.examples import Examples
from engine.learners.triplets import random_triplets
from engine.spaces.metric import project_psd

_TOLERANCE = 1e-3


class ITML(MetricLearner):
    """The metric nearest to Euclidean, in LogDet divergence, that keeps pairs of one class close
    and pairs of two classes far.

    J. V. Davis, B. Kulis, P. Jain, S. Sra and I. S. Dhillon, "Information-theoretic metric
    learning", 2007.
    """

    slack: Annotated[
        float, Field(ge=1e-9, le=1e9, description="γ: the price of moving a pair's bound.")
    ] = 0.02
    n_pairs: Annotated[
        int | None,
        Field(ge=2, le=10**6, description="Random pairs, half of each kind: 4,000 by default."),
    ] = None
    max_iter: Iterations = 30
    supervision = frozenset({"classes", "pairs"})

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        if examples.pairs is not None:
            differences, same = examples.differences()
        elif len(examples.with_margins()):
            triplets = random_triplets(examples, rng, (self.n_pairs or 4000) // 2)
            row, near, far = examples.rows[triplets.T]
            differences = np.stack([row - near, row - far], axis=1).reshape(-1, examples.width)
            same = np.tile([True, False], len(row))
        else:
            return "no_constraints"
        signs, squares = np.where(same, 1.0, -1.0), np.sum(differences**2, axis=1)
        # No metric can move a pair at distance 0, and its projection would divide by that.
        apart = squares > 1e-12 * squares.max()
        if not apart.any():
            return "no_constraints"
        close, distant = np.percentile(squares[apart], [5, 95])
        bounds = np.where(signs > 0, close, distant)
        return self._solve(differences[apart], signs[apart], bounds[apart], report)

    def _solve(self, differences: Floats, signs: Floats, bounds: Floats, report: Report) -> str:
        """Cycle through the pairs. A sign is 1 for an upper bound, and -1 for a lower one."""
        matrix, duals, moved = np.eye(differences.shape[1]), np.zeros(len(signs)), bounds.copy()
        for sweep in range(self.max_iter + 1):
            before = duals.copy()
            if sweep:
                _project(matrix, differences, signs, moved, duals, self.slack)
            value = objective(matrix, differences, signs, bounds, self.slack)
            report(Step(project_psd(matrix), value, sweep / self.max_iter))
            if sweep and np.abs(duals - before).sum() <= _TOLERANCE * duals.sum():
                return "converged"
        return "max_iter"


def objective(
    matrix: Floats, differences: Floats, signs: Floats, bounds: Floats, slack: float
) -> float:
    """D(M, I) + γ Σ D(ξ, bound), where each ξ moves just enough for its pair to hold."""
    ratios = np.sum((differences @ matrix) * differences, axis=1) / bounds
    ratios = ratios[signs * (ratios - 1) > 0]
    divergence = np.trace(matrix) - np.linalg.slogdet(matrix)[1] - len(matrix)
    return float(divergence + slack * np.sum(ratios - np.log(ratios) - 1))


@loose_kernel
def _project(
    matrix: Floats, differences: Floats, signs: Floats, bounds: Floats, duals: Floats, slack: float
) -> None:
    """One Bregman projection onto each pair's constraint: a rank-one update of M."""
    width = len(matrix)
    image = np.empty(width)
    for pair, sign in enumerate(signs):
        square = 0.0
        for i in range(width):
            total = 0.0
            for j in range(width):
                total += matrix[i, j] * differences[pair, j]
            image[i] = total
            square += total * differences[pair, i]
        step = min(duals[pair], sign * slack / (slack + 1) * (1 / square - 1 / bounds[pair]))
        if step != 0:
            duals[pair] -= step
            bounds[pair] = 1 / (1 / bounds[pair] + sign * step / slack)
            gain = sign * step / (1 - sign * step * square)
            for i in range(width):
                for j in range(width):
                    matrix[i, j] += gain * image[i] * image[j]
