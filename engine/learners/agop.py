"""The average gradient outer product, as in recursive feature machines."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist

from engine._compute.arrays import Floats, Singles, slices
from engine._compute.kernels import kernel
from engine._compute.lanes import WIDTH, decay, load, maximum, padded_rows, root, splat, store
from engine.learners.base import MetricLearner, Report, Step
from engine.learners.cholesky import solve_in_place
from engine.learners.examples import Examples
from engine.spaces.metric import project_psd, stretch

_ROWS, _GRADIENT_ROWS = 1500, 750  # that the machine is fitted on, and is differentiated at
_RIDGE = 0.01
_BANDWIDTH = 3  # times the median distance
_CUSP = 1e-4  # bandwidths, within which rows count as duplicates
_SHRINKAGE = 0.02
_GRADIENT_COLUMNS = 1024  # classes × features; past this, random mixtures stand in for the classes


class AGOP(MetricLearner):
    """Stretches the directions along which a kernel machine's answers change most.

    A. Radhakrishnan, D. Beaglehole, P. Pandit and M. Belkin's recursive feature machines.
    """

    rounds: Annotated[
        int, Field(ge=1, le=100, description="Times that the machine is fitted, under M so far.")
    ] = 2
    diagonal: Annotated[bool, Field(description="Only weight the features.")] = False
    supervision = frozenset({"classes", "numbers"})

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        width = examples.width
        factor = np.ones(width)
        report(Step(factor, 1.0, 0.0))
        for done in range(1, self.rounds + 1):
            sample = rng.permutation(examples.count)[:_ROWS]
            targets = examples.outputs(sample).astype(np.float32)
            machine = KernelMachine(stretch(examples.rows[sample], factor), targets)
            product = machine.gradient_products(factor, rng, diagonal=self.diagonal)
            identity = np.ones(width) if self.diagonal else np.eye(width)
            trace = np.sum(product * identity)
            if not trace > 0:
                return "no_constraints"
            factor = project_psd((1 - _SHRINKAGE) * product / trace + _SHRINKAGE * identity / width)
            report(Step(factor, machine.residual, done / self.rounds))
        return "max_iter"


class KernelMachine:
    """Kernel ridge regression with the kernel exp(−distance), in units of the bandwidth."""

    def __init__(self, points: Floats, targets: Singles) -> None:
        points = points - np.median(points[:200], axis=0)  # an outlier would drag the mean away
        distances = cdist(points[:20], points)
        apart = distances[distances > 1e-6 * distances.max()]
        self.bandwidth = _BANDWIDTH * float(np.median(apart)) if len(apart) else 1.0
        padded = padded_rows((points / self.bandwidth).clip(-1e9, 1e9))
        self.points = padded[: len(points)]
        matrix = self.points @ (-2 * padded.T)
        slopes = np.empty_like(matrix)
        _laplace(matrix, np.einsum("ij,ij->i", padded, padded), slopes)
        self._slopes = slopes[:, : len(points)]
        np.fill_diagonal(matrix, 1 + _RIDGE)
        np.fill_diagonal(self._slopes, 0)
        self.coefficients = solve_in_place(matrix, targets)  # (rows, classes)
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
        for rows in slices(min(count, _GRADIENT_ROWS), 250):
            coefficients = self.coefficients
            if classes > outputs:
                coefficients = coefficients @ rng.standard_normal((classes, outputs), np.float32)
            gradients = self.gradients(rows, coefficients).reshape(-1, width)
            total += np.sum(gradients**2, axis=0) if diagonal else gradients.T @ gradients
        if diagonal:
            return total * factor**2
        return stretch(stretch(total, factor.T).T, factor.T)


@kernel
def _laplace(pairs: Singles, norms: Singles, slopes: Singles) -> None:
    """Turn each pair's −2 x·y into exp(−distance). `slopes` gets that over the distance, fading to
    0 for duplicates, which sit on the kernel's cusp."""
    for i, row in enumerate(pairs):
        for at in range(len(norms) // WIDTH):
            square = maximum(load(row, at) + load(norms, at) + splat(norms[i]), splat(0))
            store(row, at, decay(root(square)))
            store(slopes[i], at, load(row, at) * root(square) / (square + splat(_CUSP**2)))
