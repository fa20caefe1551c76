"""Dense linear algebra, in place and without exceptions.

A Cholesky factor L is stored transposed. That is Fortran's lower triangle, which LAPACK factorises faster.
"""

import math

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from optimizer.treed.mcmc.state import compiled, vectorised

# Called by name, since Numba cannot cache a function that holds an address.
llvmlite.binding.add_symbol(
    "treed_dpotrf", get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf")
)
_dpotrf = types.ExternalFunction("treed_dpotrf", types.void(*[types.uintp] * 5))
_FORTRAN_LOWER = ord("L")


@compiled
def cholesky(matrix: np.ndarray) -> float:
    """Overwrites the matrix with its factor. Gives its log determinant, or NaN if it has no factor."""
    triangle = np.empty(1, np.uint8)
    size_and_status = np.empty(2, np.int32)
    triangle[0], size_and_status[0] = _FORTRAN_LOWER, len(matrix)
    size = size_and_status.ctypes.data
    _dpotrf(triangle.ctypes.data, size, matrix.ctypes.data, size, size + np.uintp(4))
    # Reading both arrays here also keeps Numba from freeing them before the call.
    if size_and_status[1] != 0 or triangle[0] != _FORTRAN_LOWER:
        return math.nan
    log_det = 0.0
    for i in range(len(matrix)):
        log_det += 2 * math.log(matrix[i, i])
    return log_det


@vectorised
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@vectorised
def solve_lower(factor: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(factor)):
        solved = vector[i] = vector[i] / factor[i, i]
        for j in range(np.uintp(i + 1), np.uintp(len(factor))):  # only unsigned indices give SIMD here
            vector[j] -= factor[i, j] * solved


@compiled
def solve_upper(factor: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(factor) - 1, -1, -1):
        vector[i] /= factor[i, i]
        for j in range(i):
            vector[j] -= factor[j, i] * vector[i]


@compiled
def quadratic_form(matrix: np.ndarray, vector: np.ndarray) -> float:
    total = 0.0
    for i in range(len(vector)):
        for j in range(len(vector)):
            total += vector[i] * matrix[i, j] * vector[j]
    return total


@compiled
def add_outer(matrix: np.ndarray, vector: np.ndarray, weight: float) -> None:
    for i in range(len(vector)):
        for j in range(len(vector)):
            matrix[i, j] += weight * vector[i] * vector[j]


@compiled
def draw_gaussian(factor: np.ndarray, whitened_mean: np.ndarray) -> np.ndarray:
    """A draw with precision L L', whose mean is L'⁻¹ whitened_mean."""
    draw = np.empty(len(factor))
    for i in range(len(factor)):
        draw[i] = whitened_mean[i] + np.random.standard_normal()
    solve_upper(factor, draw)
    return draw
