"""Large margin nearest neighbours."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.optimize import OptimizeResult, minimize

from engine._compute.arrays import Floats, Ints, slices
from engine.learners.base import Iterations, MetricLearner, Report, Step
from engine.learners.examples import Examples
from engine.learners.triplets import Passes, combine, distinct, gaps
from engine.spaces.metric import stretch

_ROUNDING = 0.01  # the hinge's corner is rounded over this much of the margin, for L-BFGS's sake
_FIRST_INTERVAL = 15  # steps between searches for impostors; each interval is 1.5 times the last
_FIRST_IMPOSTORS, _MAX_IMPOSTORS = 2, 16  # rows of other classes that one search considers
_ALWAYS_KEPT = 3  # impostors kept however far they are, so that M cannot collapse between searches
_ACTIVE_MARGIN = 1.5  # a triplet that holds by less than this stays in the active set


class LMNN(MetricLearner):
    """Pulls each row's target neighbours in, and pushes other classes out of a unit margin.

    K. Q. Weinberger and L. K. Saul, "Distance metric learning for large margin nearest neighbor
    classification", 2009.
    """

    k: Annotated[int, Field(ge=1, le=100, description="Target neighbours of each row.")] = 3
    push_weight: Annotated[
        float, Field(gt=0, le=1, description="μ: the push's share of the loss, against the pull.")
    ] = 0.5
    passes: Passes = 1
    max_iter: Iterations = 50

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        rows = examples.with_margins()
        if not len(rows):
            return "no_constraints"
        factor = np.eye(examples.width)
        for done in range(self.passes):

            def follow(step: Step, done: int = done) -> None:
                report(step._replace(fraction=(done + step.fraction) / self.passes))

            targets = examples.index(factor).nearhits(rows, self.k).rows
            factor, stopped = self._solve(examples, rows, targets, factor, follow)
        return stopped

    def _solve(
        self, examples: Examples, rows: Ints, targets: Ints, factor: Floats, report: Report
    ) -> tuple[Floats, str]:
        """Minimise over the triplets known to matter, look for more, and repeat. Only each row's
        nearest impostors are sought until that has converged, so that a fit which ends sooner has
        not been led by the few rows that lie deep in another class."""
        anchors = np.broadcast_to(rows[:, None], targets.shape)[targets >= 0]
        # A triplet whose far row is the row itself is the negative of its pull.
        pairs = np.column_stack([anchors, targets[targets >= 0], anchors])
        pull = -combine(examples.rows, pairs, np.ones(len(pairs)))
        factor = factor / np.sqrt(_typical_square(examples, rows, factor))
        active, steps, interval = np.empty((0, 3), np.int64), 0, _FIRST_INTERVAL

        def follow(intermediate_result: OptimizeResult) -> None:
            nonlocal steps
            steps += 1
            value = intermediate_result.fun
            report(Step(intermediate_result.x.reshape(factor.shape), value, steps / self.max_iter))

        settled, impostors = False, _FIRST_IMPOSTORS
        while steps < self.max_iter:
            known = len(active)
            active = distinct(
                active, _impostor_triplets(examples, rows, targets, factor, impostors)
            )
            if settled and len(active) == known:
                if impostors == _MAX_IMPOSTORS:
                    return factor, "converged"
                impostors = _MAX_IMPOSTORS
                continue
            problem = (examples.rows, active, pull, self.push_weight)
            if not steps:
                report(Step(factor, loss(factor.ravel(), *problem)[0], 0.0))
            options = {"maxiter": min(interval, self.max_iter - steps), "ftol": 1e-7}
            result = minimize(
                loss,
                factor.ravel(),
                problem,
                method="L-BFGS-B",
                jac=True,
                callback=follow,
                options=options,
            )
            factor, settled = result.x.reshape(factor.shape), result.status != 1
            interval += interval // 2
        return factor, "max_iter"


def loss(
    flat: Floats, rows: Floats, triplets: Ints, pull: Floats, push_weight: float
) -> tuple[float, Floats]:
    """(1 − μ) ⟨pull, M⟩ + μ Σ max(0, 1 − ⟨A_r, M⟩) per row, and its gradient in L."""
    factor = flat.reshape(pull.shape)  # (d, d)
    shortfalls = 1 - gaps(stretch(rows, factor), triplets)  # (triplets,)
    slopes = (shortfalls / _ROUNDING).clip(0, 1)
    push = slopes @ (shortfalls - slopes * _ROUNDING / 2)
    value = (1 - push_weight) * np.sum((factor @ pull) * factor) + push_weight * push
    in_matrix = (1 - push_weight) * pull - push_weight * combine(rows, triplets, slopes)
    return value / len(rows), 2 * (factor @ in_matrix).ravel() / len(rows)


def _impostor_triplets(
    examples: Examples, rows: Ints, targets: Ints, factor: Floats, count: int
) -> Ints:
    """The triplets of a row, one of its targets, and one of `count` impostors near its margin."""
    index, found = examples.index(factor), []
    for at in slices(len(rows), 2**18 // (targets.shape[1] * count)):
        impostors = index.nearmisses(rows[at], count).rows
        parts = rows[at, None, None], targets[at, :, None], impostors[:, None, :]
        triplets = np.stack(np.broadcast_arrays(*parts), axis=-1).reshape(-1, 3)
        always_kept = np.arange(len(triplets)) % count < _ALWAYS_KEPT
        near = gaps(index.points, triplets) < _ACTIVE_MARGIN
        found.append(triplets[(always_kept | near) & (triplets >= 0).all(axis=1)])
    return np.concatenate(found)


def _typical_square(examples: Examples, rows: Ints, factor: Floats) -> float:
    """A scale at which the unit margin is a fair part of the way to the nearmiss."""
    misses = examples.index(factor).nearmisses(rows[:: len(rows) // 500 + 1]).distances
    return float(np.mean(misses**2)) / 8 or 1.0
