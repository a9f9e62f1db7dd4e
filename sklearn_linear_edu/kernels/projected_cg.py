"""Conjugate gradients under linear constraints, for ``optimizers/inner/row_space.py``."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add_to, inner, multiply, times_matrix
from ..compiled.policy import in_kernels

#: The most products with G in one solve. Beyond this many, factorising the matrix is faster.
MOST_PRODUCTS = 100


def projected_cg(
    system: Any, projection: Any, e: Array, accuracy: float, work: Array, db: Array
) -> bool:
    """Solve a system with the matrix G + diag(1 / h), and return whether it reached ``accuracy``.

    The method is projected conjugate gradients (Gould, Hribar and Nocedal, 2001), with the diagonal
    preconditioner m. Each iteration projects the residual, so that the steps keep to the
    constraints. All vectors are flat. The rows of ``work`` hold the solution da, the change U in
    the scores, the residual, and scratch space. ``db[0]`` receives the step in the intercepts, and
    ``db[1]`` is scratch space.
    """
    (G, h, inverse_h, m), size = system, 1.0
    da, U, residual, direction, preconditioned = work[0], work[1], work[2], work[3], work[4]
    change, product = work[5], work[6]
    for _ in range(MOST_PRODUCTS):
        _project(projection, residual, U, db)
        # sum(h residual^2) bounds the step's squared error in the norm of the Hessian, and -e'U
        # measures the predicted decrease. We stop once the first is small beside the second.
        multiply(h, residual, product)
        if inner(product, residual) <= -(accuracy**2) * inner(e, U):
            return True
        multiply(m, residual, preconditioned)
        size, previous = inner(preconditioned, residual), size
        add_to(preconditioned, size / previous, direction)
        direction, preconditioned = preconditioned, direction
        # product = (G + diag(1 / h)) direction
        times_matrix(direction, G, change)
        multiply(direction, inverse_h, product)
        add_to(product, 1.0, change)
        length = size / inner(direction, product)
        add_to(da, length, direction)
        add_to(U, length, change)
        add_to(residual, -length, product)
    return False


def _project_in_loops(projection: Any, residual: Array, U: Array, db: Array) -> None:
    """Do what ``_project`` does, in the plain loops that the compiler needs."""
    (m, fractions, inverse), (K, N) = projection, projection[0].shape
    _center_rows(fractions, residual)
    for k in range(K):
        db[1, k] = inner(m[k], residual[k * N : (k + 1) * N])
    for k in range(K):
        intercept_step = inner(inverse[k], db[1])
        db[0, k] += intercept_step
        for n in range(np.uint64(k * N), np.uint64((k + 1) * N)):
            residual[n], U[n] = residual[n] - intercept_step, U[n] + intercept_step
    _center_rows(fractions, residual)


def _center_rows(fractions: Array, residual: Array) -> None:
    """Subtract from each data row's residuals their weighted mean over the K outputs."""
    K, N = fractions.shape
    for n in range(N if K else 0):
        mean = 0.0
        for k in range(K):
            mean += fractions[k, n] * residual[k * N + n]
        for k in range(K):
            residual[k * N + n] -= mean


@in_kernels(_project_in_loops)
def _project(projection: Any, residual: Array, U: Array, db: Array) -> None:
    """Remove the part of the residual that the constraints' Lagrange multipliers can cancel.

    The intercepts are such multipliers, so their change is added to ``db[0]`` and the scores U.
    """
    m, fractions, inverse = projection
    residual, U = residual.reshape(m.shape), U.reshape(m.shape)
    if len(fractions):
        residual -= np.vecdot(fractions.T, residual.T)
    intercept_step = inverse @ np.vecdot(m, residual)
    residual -= (
        intercept_step[:, None] - intercept_step @ fractions
        if len(fractions)
        else intercept_step[:, None]
    )
    U += intercept_step[:, None]
    db[0] += intercept_step
