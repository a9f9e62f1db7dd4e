"""Least squares with many minima: find the one of least Euclidean norm in the user's units."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.sparse.linalg import LinearOperator, lsqr

from .._typing import Array
from ..matrices import memory
from ..objective.coordinates import EPS
from ..objective.cost import Objective
from ..objective.factor import Factor, triangular_root


def least_norm_map(J: Objective, factor: Factor) -> Callable[[Array], Array]:
    """The map from weights to the least ones that predict the same."""
    assert J.coordinates is not None
    if not factor.singular:
        return lambda theta: theta
    # Predictions depend on T u only, where u is the equilibrated weights and T = [I, dependence].
    R, order = qr(factor.basis, mode="r", pivoting=True)
    T = np.empty_like(R)
    T[:, order] = solve_triangular(R[:, : len(R)], R)
    # Units may differ by 1e12, and would blow up a dependence that is only rounding.
    rounding = 100 * EPS + 10 * J.coordinates.noise.max()
    T[np.abs(T) < min(1e-6, rounding / factor.sigma.min(initial=1.0))] = 0.0
    to_user = np.append(J.coordinates.scale, [1.0] * J.intercept) * factor.scale
    T = T[np.count_nonzero(T, axis=1) > 1]
    if not len(T):
        return lambda theta: theta
    # The least w with (T / to_user) w = T u, by a QR whose largest rows come first.
    columns = np.flatnonzero(T.any(axis=0) & (to_user > 0))
    columns = columns[np.argsort(to_user[columns], kind="stable")]
    T, to_user, scale = T[:, columns], to_user[columns], factor.scale[columns]
    Q, R, order = qr((T / to_user).T, mode="economic", pivoting=True)

    def least(theta: Array) -> Array:
        w = Q @ solve_triangular(R, T[order] @ (theta[:, columns] / scale).T, trans="T")
        theta = theta.copy()
        theta[:, columns] = w.T / to_user * scale
        return theta

    return least


def is_wide(J: Objective) -> bool:
    """Whether to solve for one unknown a row, not one a column. J is in the user's units."""
    free = J.penalty.free[: len(J.moments.mean)]
    return J.data.in_memory and len(free) > max(J.n_weighted, 500) and free.all() == free.any()


def solve_wide(J: Objective) -> Array:
    """w = X'a with (XX' + alpha I) a = y: the same ridge solution, from an N x N system."""
    assert J.coordinates is not None
    N, D, rows = J.n_weighted, len(J.coordinates.scale), J.rows
    memory.require(4.0 * N**2, f"The kernel of {N:,} rows", 'Use optimizer="auto" or "lbfgs".')
    # B = sqrt(s) A diag(width) has the penalty |u|^2 / 2, or the user's units if there is none.
    ridge, scale, l2 = float(not J.has_free_features), J.coordinates.scale, J.penalty.l2[:D]
    width = np.divide(1, np.sqrt(l2) if ridge else scale, out=np.zeros(D), where=scale > 0)
    present = np.flatnonzero(rows.weight)
    root_weight = np.sqrt(rows.weight[present])[:, None]

    def blocks() -> Iterator[Array]:
        for columns in np.array_split(np.arange(D), D // max(2**19 // N, 256) + 1):
            B = rows.X.take_columns(columns).to_array()[present]
            B *= root_weight * width[columns]
            yield B.T

    kernel = sum((B.T @ B for B in blocks()), ridge * np.eye(N))
    # Centred columns are orthogonal to sqrt(s), and so is y: any curvature will do that way.
    anchor = root_weight.T * np.sqrt(J.intercept * kernel.trace() / N)

    def root() -> Array:
        return np.vstack([triangular_root(blocks(), N), anchor, ridge * np.eye(N)])

    factor = Factor(kernel + anchor.T @ anchor, root, np.zeros(N), equilibrate=False)
    theta, a, R = np.zeros(J.shape), np.zeros((N, J.shape[0])), np.zeros(rows.y.shape)
    for _ in range(2 if factor.lower is not None else 5):  # later rounds remove rounding
        residual = root_weight * (rows.y - rows.X.times(theta))[present] - ridge * a
        change = np.column_stack([factor.solve(r) for r in residual.T])
        a, R[present] = a + change, root_weight * change
        theta[:, :D] += rows.X.transposed_times(R)[:, :D] * width**2
    return theta


def shortened(user: Objective, weights: Array) -> Array:
    """The least weights with the same predictions, for data too large to factor.

    LSQR from zero stays in the span of the rows, which is where they lie. If it does not get
    there, ``weights`` are returned: they are a minimum too.
    """
    J = user.standardized
    point = J.at(J.from_user(weights))
    assert J.coordinates is not None
    rows, scale = J.rows, J.coordinates.scale
    width = np.append(np.divide(1, scale, out=0 * scale, where=scale > 0), [0.0] * J.intercept)
    width, root_weight = width * J.penalty.free, np.sqrt(rows.weight)
    B = LinearOperator(
        rows.X.shape,
        lambda w: root_weight * rows.X.times((width * w)[None])[:, 0],
        lambda r: width * rows.X.transposed_times((root_weight * r)[:, None])[0],
        dtype=np.float64,
    )
    targets = root_weight * rows.X.times(point.theta * (width > 0)).T
    least = [lsqr(B, z, atol=1e-13, btol=1e-13, conlim=0, iter_lim=5000)[0] for z in targets]
    new = J.at(np.where(width > 0, np.array(least) * width, point.theta))
    as_good = new.cost - point.cost <= 1e-9 * point.cost + 1e-18 * J.null_cost
    return J.to_user(new.theta) if as_good else weights
