"""Logistic discriminant metric learning, from pairs. Only `auto` makes one."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from engine._compute.arrays import Bools, Floats
from engine.learners.base import MetricLearner, Report, Step
from engine.learners.examples import Examples


class LDML(MetricLearner):
    """Takes the chance that a pair is the same to be logistic in its distance.

    After M. Guillaumin, J. Verbeek and C. Schmid, "Is that you? Metric learning approaches for face
    identification", 2009. We use the distance rather than its square, which a few far pairs would
    dominate, and shrink L's off-diagonal entries.
    """

    regularization: float = 3.0
    supervision = frozenset({"pairs"})

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        differences, same = examples.differences()
        differences = differences / (np.sqrt(np.mean(differences**2)) or 1)
        start = np.append(np.eye(examples.width) * 3 / np.sqrt(examples.width), 3)
        problem, options = (differences, same, self.regularization), {"maxiter": 50, "ftol": 1e-5}
        found = minimize(loss, start, problem, method="L-BFGS-B", jac=True, options=options)
        report(Step(found.x[:-1].reshape(examples.width, -1), found.fun, 1.0))
        return "converged" if found.success else "max_iter"


def loss(flat: Floats, differences: Floats, same: Bools, penalty: float) -> tuple[float, Floats]:
    """The log-loss of P(same) = σ(b − ‖L·difference‖), and its gradient. `flat` is L, then b."""
    factor, threshold = flat[:-1].reshape(differences.shape[1], -1), flat[-1]
    images = differences @ factor.T  # (pairs, width)
    distances = np.sqrt(np.einsum("ij,ij->i", images, images) + 1e-12)
    logits = threshold - distances
    slopes = expit(logits) - same
    penalised = factor * (1 - 0.9 * np.eye(len(factor)))  # the diagonal is penalised less
    log_loss = np.sum(np.logaddexp(0, logits) - same * logits)
    value = log_loss + penalty * np.vdot(factor, penalised) / 2
    gradient = penalty * penalised - (images * (slopes / distances)[:, None]).T @ differences
    return float(value), np.append(gradient, slopes.sum())
