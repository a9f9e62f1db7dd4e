"""Bounds on J's curvature, which set the largest safe step of a gradient method."""

from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from .._typing import Array
from ..data.rows import Rows
from .cost import Objective


def _gram(rows: Rows) -> Array:
    """Return A' diag(s) A, for the design matrix A and the row weights s."""
    return rows.X.gram(rows.weight)


def _gram_times(v: Array, rows: Rows) -> Array:
    """Return A' diag(s) A v, without forming the matrix."""
    return rows.X.transposed_times(rows.weight[:, None] * rows.X.times(v[None]))[0]


def largest_curvature(J: Objective) -> float:
    """L, the most that a Hessian's eigenvalue can be. Gradient descent is stable below 2 / L."""
    P, bound, l2 = J.shape[1], J.max_curvature, J.penalty.l2
    if P <= 200:
        return float(np.linalg.eigvalsh(bound * J.data.reduce(_gram) + np.diag(l2))[-1]) or 1.0

    def times(v: Array) -> Array:
        return bound * J.data.reduce(partial(_gram_times, v)) + l2 * v

    start = np.random.default_rng(0).normal(size=P)
    if not times(start).any():
        return 1.0
    operator = LinearOperator((P, P), times, dtype=np.float64)
    return float(eigsh(operator, k=1, v0=start, tol=1e-4, return_eigenvectors=False)[0])


def largest_row_curvature(J: Objective) -> float:
    """Return the largest L of any single-row batch. J is in the user's units."""
    if J.workspace.largest_squared_row_norm is None:
        J.workspace.largest_squared_row_norm = (
            J.relative_weight * J.rows.X.squared_row_norms()
        ).max()
    worst = J.max_curvature * J.workspace.largest_squared_row_norm
    return float(worst + J.penalty.l2.max()) or 1.0


def batch_curvature(J: Objective, size: int) -> float:
    """Return the expected smoothness of a random batch of this size (Gower et al., 2019).

    It runs from ``largest_row_curvature`` for one row to ``largest_curvature`` for all N.
    """
    L, N = largest_curvature(J), J.n_weighted
    if size == N:
        return L
    L_row = largest_row_curvature(J)

    def expected(b: int) -> float:
        return (N * (b - 1) * L + (N - b) * L_row) / (b * (N - 1))

    # A short last batch is steeper, but comes only once an epoch.
    return max(expected(size), expected(N % size or size) / (N // size))


def squared_sizes(J: Objective) -> Array:
    """Return the mean squares of X along its widest direction, and of a typical score."""
    return np.array([largest_curvature(J) / J.max_curvature, J.baseline.score_size**2])
