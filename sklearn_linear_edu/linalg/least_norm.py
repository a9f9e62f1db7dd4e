"""Least squares with many minima: find the one of least Euclidean norm in the user's units."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from .._typing import Array
from .factor import EPS, Factor, threads_for, triangular_solve


def least_norm_map(factor: Factor, units: Array, noise: float) -> Callable[[Array], Array]:
    """The map from weights to those that predict the same, and are least once times ``units``."""
    if not factor.singular:
        return lambda theta: theta
    # Units may differ by 1e12, and would blow up a dependence that is only rounding.
    rounding = min(1e-6, (100 * EPS + 10 * noise) / factor.weakest**0.5)
    to_user = units * factor.scale
    if factor.dependence and to_user.max() <= 1e6 * to_user.min(initial=np.inf, where=to_user > 0):
        null = factor.dependence.null * (np.abs(factor.dependence.null) > rounding)
        return _by_projection(null * factor.scale, units)
    # Predictions depend on T u only, where u is the equilibrated weights and T = [I, dependence].
    R, order = qr(factor.basis, mode="r", pivoting=True, check_finite=False)
    T = np.empty_like(R)
    T[:, order] = np.linalg.solve(R[:, : len(R)], R)  # SciPy's would wake a second pool of threads
    T[np.abs(T) < rounding] = 0.0
    T = T[np.count_nonzero(T, axis=1) > 1]
    if not len(T):
        return lambda theta: theta
    # The least w with (T / to_user) w = T u, by a QR whose largest rows come first.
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
    """Take off the null vectors' share. That cancels digits if units differ widely."""
    with threads_for(len(units)):
        Q, R = np.linalg.qr((null * units).T)
    back = triangular_solve(R.T, null)
    return lambda theta: theta - theta * units @ Q @ back
