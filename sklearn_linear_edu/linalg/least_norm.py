"""Least squares with many minima: find the one of least Euclidean norm in the user's units."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from .._typing import Array
from .factor import EPS, Factor, threads_for, triangular_solve

#: A plain projection is accurate enough while the columns' units differ by at most this factor.
WIDEST_UNIT_RATIO = 1e6


def least_norm_map(factor: Factor, units: Array, noise: float) -> Callable[[Array], Array]:
    """Return a function that maps weights to the least-norm weights with the same predictions.

    If the Hessian in ``factor`` is singular, adding a null vector to theta changes no prediction.
    Among all those weights we want the one with the least |theta * units|.
    """
    if not factor.singular:
        return lambda theta: theta
    # Units may differ by a factor of 1e12, which would magnify rounding errors in the null vectors.
    # So entries below ``rounding`` are set to 0.
    rounding = min(1e-6, (100 * EPS + 10 * noise) / factor.weakest**0.5)
    to_user = units * factor.scale
    if to_user.max() <= WIDEST_UNIT_RATIO * to_user.min(initial=np.inf, where=to_user > 0):
        null = factor.dependence.null if factor.dependence else factor.null_basis
        return _by_projection(null * (np.abs(null) > rounding) * factor.scale, units)
    # Let u be the weights in the factor's scaling. Predictions depend only on T u, where T = [I, C]
    # up to the order of columns, and C writes the dependent columns in terms of the others.
    R, order = qr(factor.basis, mode="r", pivoting=True, check_finite=False)
    T = np.empty_like(R)
    T[:, order] = np.linalg.solve(R[:, : len(R)], R)  # SciPy's would wake a second pool of threads
    T[np.abs(T) < rounding] = 0.0
    T = T[np.count_nonzero(T, axis=1) > 1]
    if not len(T):
        return lambda theta: theta
    # Find the least w with (T / to_user) w = T u, by QR. The rows are sorted with the largest
    # first, which keeps QR accurate when their sizes differ widely.
    columns = np.flatnonzero(T.any(axis=0) & (to_user > 0))
    columns = columns[np.argsort(to_user[columns], kind="stable")]
    T, to_user, scale = T[:, columns], to_user[columns], factor.scale[columns]
    Q, R, order = qr((T / to_user).T, mode="economic", pivoting=True, check_finite=False)

    def least(theta: Array) -> Array:
        w = Q @ triangular_solve(R.T, T[order] @ (theta[:, columns] / scale).T)
        theta = theta.copy()
        theta[:, columns] = w.T / to_user * scale
        return theta

    return least


def _by_projection(null: Array, units: Array) -> Callable[[Array], Array]:
    """Return the map that projects out the null vectors. It loses digits if units differ widely."""
    with threads_for(len(units)):
        Q, R = np.linalg.qr((null * units).T)
    back = triangular_solve(R.T, null)
    return lambda theta: theta - theta * units @ Q @ back
