"""A Mahalanobis metric M = LᵀL with Tr(M) = 1 (Zou et al., Section 2)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import svd

from engine._compute.arrays import Floats, frozen
from engine._compute.kernels import kernel
from engine._compute.threads import in_parallel


@dataclass(frozen=True, eq=False)
class Metric:
    factor: Floats
    """L, or only its diagonal where the rest is zero."""

    @classmethod
    def euclidean(cls, width: int) -> Self:
        return cls(np.full(width, width**-0.5))

    @classmethod
    def from_factor(cls, factor: Floats) -> Self:
        """The metric FᵀF. A square F is replaced by the symmetric root, whose axes stay nearest to
        the features."""
        if factor.ndim == 2 and len(factor) >= factor.shape[1]:
            try:
                _, singular_values, axes = np.linalg.svd(factor, full_matrices=False)
            except np.linalg.LinAlgError:  # LAPACK's quick method can fail on many equal values
                _, singular_values, axes = svd(factor, full_matrices=False, lapack_driver="gesvd")
            factor = (axes.T * singular_values) @ axes
            factor = (factor + factor.T) / 2
        return cls(factor / np.linalg.norm(factor))

    @property
    def L(self) -> Floats:
        return np.diag(self.factor) if self.factor.ndim == 1 else self.factor

    @property
    def M(self) -> Floats:
        return self.L.T @ self.L

    @property
    def diagonal(self) -> Floats:
        """M's diagonal, without building M."""
        return np.sum(np.atleast_2d(self.factor) ** 2, axis=0)

    @cached_property
    def rank(self) -> int:
        if self.factor.ndim == 1:
            return int(np.count_nonzero(self.factor))
        return int(np.linalg.matrix_rank(self.factor))

    def after(self, projection: Floats | None) -> Self:
        """This metric, applied to what a projection with orthonormal rows gives."""
        return self if projection is None else type(self)(self.L @ projection)

    def embed(self, rows: Floats) -> Floats:
        """z = Lx, to the same last bit in any batch. BLAS would round differently by batch size,
        which moves a training row off its own place and reorders ties."""
        if self.factor.ndim == 1:
            return rows * self.factor
        rows, columns = frozen(rows), self._columns
        points = np.zeros((len(rows), len(self.factor)))
        size = 2**22 // self.factor.size + 16
        in_parallel(lambda at: _multiply(rows[at], columns, points[at]), len(rows), size)
        return points

    @cached_property
    def _columns(self) -> Floats:
        return frozen(self.factor.T)


def project_psd(matrix: Floats) -> Floats:
    """Zou et al., Eq. 5's Ps: a factor F of the positive semi-definite FᵀF nearest to `matrix`.
    A diagonal matrix may be given, and is returned, as its diagonal."""
    if matrix.ndim == 1:
        return np.sqrt(matrix.clip(min=0))
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(values.clip(min=0))).T


def gram(factor: Floats) -> Floats:
    """FᵀF, in the same full or diagonal form as F."""
    return factor**2 if factor.ndim == 1 else factor.T @ factor


def stretch(rows: Floats, factor: Floats) -> Floats:
    """Fx for each row, as fast as BLAS goes: for learning, where the last bit does not matter."""
    return rows * factor if factor.ndim == 1 else rows @ factor.T


@kernel
def _multiply(rows: Floats, columns: Floats, out: Floats) -> None:
    width = len(columns)
    for first in range(0, len(rows), 16):  # 16 rows share each trip through the matrix
        for j in range(0, width, 4):
            for i in range(first, min(first + 16, len(rows))):
                if j + 4 <= width:
                    a, b, c, d = rows[i, j], rows[i, j + 1], rows[i, j + 2], rows[i, j + 3]
                    for t in range(out.shape[1]):
                        out[i, t] += (a * columns[j, t] + b * columns[j + 1, t]) + (
                            c * columns[j + 2, t] + d * columns[j + 3, t]
                        )
                else:
                    for last in range(j, width):
                        for t in range(out.shape[1]):
                            out[i, t] += rows[i, last] * columns[last, t]
