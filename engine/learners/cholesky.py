"""LAPACK's Cholesky solve, in place and without the GIL.

scipy's wrapper holds the GIL, numpy's works in float64, and numba's spends half its time on copies.
"""

from ctypes import CFUNCTYPE, byref, c_int, c_void_p

import numpy as np
from numba.extending import get_cython_function_address

from engine._compute.arrays import Singles

_SPOSV = CFUNCTYPE(None, *[c_void_p] * 8)(
    get_cython_function_address("scipy.linalg.cython_lapack", "sposv")
)


def solve_in_place(matrix: Singles, sides: Singles) -> Singles:
    """A⁻¹ · `sides`, for a positive definite A. `matrix` is A, whose rows may be padded at their
    ends, and is used up."""
    matrix = np.require(matrix, np.float32, ["C", "W"])
    solution, status = np.array(sides, np.float32, order="F"), c_int()
    assert len(solution) == len(matrix) <= matrix.shape[1]
    size, columns, stride = (byref(c_int(each)) for each in (*solution.shape, matrix.shape[1]))
    _SPOSV(
        b"L", size, columns, matrix.ctypes.data, stride, solution.ctypes.data, size, byref(status)
    )
    if status.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return solution
