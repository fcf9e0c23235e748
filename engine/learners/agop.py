"""The average gradient outer product, as in recursive feature machines."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.linalg import cho_factor, cho_solve

from engine.arrays import Floats, Singles, slices
from engine.learners.base import Examples, MetricLearner, Report, Step
from engine.metric import project_psd, stretch

_ROWS = 2000
_RIDGE = 0.01
_BANDWIDTH = 3  # times the median distance
_SHRINKAGE = 0.02
_GRADIENT_COLUMNS = 2048  # classes × features; past this, random mixtures stand in for the classes


class AGOP(MetricLearner):
    """Stretches the directions along which a kernel machine's answers change most.

    A. Radhakrishnan, D. Beaglehole, P. Pandit and M. Belkin's recursive feature machines.
    """

    rounds: Annotated[
        int, Field(ge=1, le=100, description="Times that the machine is fitted, under M so far.")
    ] = 2
    diagonal: Annotated[bool, Field(description="Only weight the features.")] = False

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        width = examples.width
        factor = np.ones(width)
        report(Step(factor, 1.0, 0.0))
        for done in range(1, self.rounds + 1):
            sample = rng.permutation(examples.count)[:_ROWS]
            labels = examples.labels[sample]
            targets = (labels[:, None] == np.unique(labels)).astype(np.float32)
            targets -= targets.mean(axis=0)
            machine = KernelMachine(stretch(examples.rows[sample], factor), targets)
            product = machine.gradient_products(factor, rng, diagonal=self.diagonal)
            identity = np.ones(width) if self.diagonal else np.eye(width)
            if not (trace := np.sum(product * identity)) > 0:
                return "no_constraints"
            factor = project_psd((1 - _SHRINKAGE) * product / trace + _SHRINKAGE * identity / width)
            report(Step(factor, machine.residual, done / self.rounds))
        return "max_iter"


class KernelMachine:
    """Kernel ridge regression with the kernel exp(−distance), in units of the bandwidth."""

    def __init__(self, points: Floats, targets: Singles) -> None:
        points = points - points.mean(axis=0)
        norms = np.einsum("ij,ij->i", points, points)
        squares = points @ (-2 * points.T)
        squares += norms
        squares += norms[:, None]
        distances = np.sqrt(squares.clip(min=0, out=squares), dtype=np.float32)
        sample = distances[:100]
        apart = sample[sample > 1e-6 * sample.max()]
        self.bandwidth = _BANDWIDTH * float(np.median(apart)) if len(apart) else 1.0
        distances /= self.bandwidth
        self.points = (points / self.bandwidth).astype(np.float32)
        kernel = np.exp(-distances)
        # Twins, and each row itself, sit on the kernel's cusp, where it has no gradient.
        self._slopes = np.divide(
            kernel, distances, out=np.zeros_like(kernel), where=distances > 1e-4
        )
        kernel.flat[:: len(kernel) + 1] = 1 + _RIDGE
        cholesky = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        self.coefficients = cho_solve(cholesky, targets, check_finite=False)  # (rows, classes)
        # The ridge objective at its minimum, as a share of its value with no fit at all.
        self.residual = float(
            _RIDGE * np.sum(self.coefficients * targets) / (np.sum(targets**2) or 1)
        )

    def gradients(self, rows: slice, coefficients: Singles) -> Singles:
        """(rows, outputs, axes): Σ_j α_j · kernel/distance · (z_j − z_i)."""
        weighted = coefficients[:, :, None] * self.points[:, None, :]
        pulls = self._slopes[rows] @ weighted.reshape(len(weighted), -1)
        own = (self._slopes[rows] @ coefficients)[:, :, None] * self.points[rows, None, :]
        return pulls.reshape(own.shape) - own

    def gradient_products(
        self, factor: Floats, rng: np.random.Generator, *, diagonal: bool
    ) -> Floats:
        """Σ ∇f ∇fᵀ over the rows and the classes, with ∇ taken before the stretch by `factor`."""
        (count, width), classes = self.points.shape, self.coefficients.shape[1]
        outputs = max(2, _GRADIENT_COLUMNS // width)
        total = np.zeros(width if diagonal else (width, width))
        for rows in slices(count, 250):
            coefficients = self.coefficients
            if classes > outputs:
                coefficients = coefficients @ rng.standard_normal((classes, outputs), np.float32)
            gradients = self.gradients(rows, coefficients).reshape(-1, width)
            total += np.sum(gradients**2, axis=0) if diagonal else gradients.T @ gradients
        if diagonal:
            return total * factor**2
        return stretch(stretch(total, factor.T).T, factor.T)
