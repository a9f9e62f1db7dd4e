"""Least squares with more columns than a factorisation can take."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from .._typing import Array
from ..linalg.factor import Factor, triangular_root
from ..matrices import memory
from ..objective.cost import Objective, Point
from ..optimizers import ClosedForm
from ..optimizers.base import Iterate, Steps


class WideClosedForm(ClosedForm):
    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J.standardized

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        yield Iterate(J.at(solve_wide(J)))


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
