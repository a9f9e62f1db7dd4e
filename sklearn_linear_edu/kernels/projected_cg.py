"""Conjugate gradients under linear constraints, for ``optimizers/inner/row_space.py``."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add_to, inner, multiply, times_matrix
from ..compiled.policy import in_kernels

#: The products with G that a step may take. Beyond them, a factor is the cheaper.
MOST_PRODUCTS = 100


def projected_cg(
    system: Any, projection: Any, e: Array, accuracy: float, work: Array, db: Array
) -> bool:
    """All vectors are flat. The second row of db is room to work."""
    (G, h, inverse_h, m), size = system, 1.0
    da, U, residual, direction, steepest = work[0], work[1], work[2], work[3], work[4]
    change, product = work[5], work[6]
    for _ in range(MOST_PRODUCTS):
        _project(projection, residual, U, db)
        # h residual^2 bounds the step's squared error as H measures it, and -e U is its promise.
        multiply(h, residual, product)
        if inner(product, residual) <= -(accuracy**2) * inner(e, U):
            return True
        multiply(m, residual, steepest)
        size, previous = inner(steepest, residual), size
        add_to(steepest, size / previous, direction)
        direction, steepest = steepest, direction
        times_matrix(direction, G, change)
        multiply(direction, inverse_h, product)
        add_to(product, 1.0, change)
        length = size / inner(direction, product)
        add_to(da, length, direction)
        add_to(U, length, change)
        add_to(residual, -length, product)
    return False


def _project_in_loops(projection: Any, residual: Array, U: Array, db: Array) -> None:
    (m, shares, inverse), (K, N) = projection, projection[0].shape
    _center_rows(shares, residual)
    for k in range(K):
        db[1, k] = inner(m[k], residual[k * N : (k + 1) * N])
    for k in range(K):
        more = inner(inverse[k], db[1])
        db[0, k] += more
        for n in range(np.uint64(k * N), np.uint64((k + 1) * N)):
            residual[n], U[n] = residual[n] - more, U[n] + more
    _center_rows(shares, residual)


def _center_rows(shares: Array, residual: Array) -> None:
    K, N = shares.shape
    for n in range(N if K else 0):
        mean = 0.0
        for k in range(K):
            mean += shares[k, n] * residual[k * N + n]
        for k in range(K):
            residual[k * N + n] -= mean


@in_kernels(_project_in_loops)
def _project(projection: Any, residual: Array, U: Array, db: Array) -> None:
    """Take from the residual what the multipliers can balance, and add to db[0] and U its part."""
    m, shares, inverse = projection
    residual, U = residual.reshape(m.shape), U.reshape(m.shape)
    if len(shares):
        residual -= np.vecdot(shares.T, residual.T)
    more = inverse @ np.vecdot(m, residual)
    residual -= more[:, None] - more @ shares if len(shares) else more[:, None]
    U += more[:, None]
    db[0] += more
