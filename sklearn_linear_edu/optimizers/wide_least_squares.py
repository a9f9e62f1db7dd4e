"""Least squares and ridge regression in their dual form, for more columns than rows.

The dual has one unknown for each row (Saunders, Gammerman and Vovk, 1998).
"""

from collections.abc import Iterator

import numpy as np

from .._typing import Array
from ..data import memory
from ..linalg.factor import Factor, principal, triangular_root
from ..objective.cost import Objective

#: Up to this many columns, a summary is kept instead, from which ``partial_fit`` can go on.
MOST_SUMMARIZED = 500
#: Up to this many columns, a ridge fit is too quick for the N x N system to save anything.
FEW_COLUMNS = 100


def is_wide(J: Objective, least: int) -> bool:
    """Whether to solve for one unknown for each row. J is in the user's units.

    That needs more columns than rows, and more than ``least`` of them.
    """
    D = len(J.moments.mean)
    if not (J.data.in_memory and least < D and J.n_weighted < D):
        return False
    return np.count_nonzero(J.penalty.unpenalized[:D]) in (0, D)


def solve_wide(J: Objective) -> Array:
    """Return the ridge solution w = X'a, where a solves the N x N system (XX' + alpha I) a = y."""
    assert J.coordinates is not None
    N, D, rows = J.n_weighted, len(J.coordinates.scale), J.rows
    memory.require(4.0 * N**2, f"The kernel of {N:,} rows", 'Use optimizer="auto" or "lbfgs".')
    # We work with B = diag(sqrt(s)) A diag(width), for the row weights s. Its weights u have the
    # penalty |u|^2 / 2. Without a penalty u is in the user's units, so the solution has the least
    # norm there.
    ridge = float(not J.has_unpenalized_features)
    scale, l2 = J.coordinates.scale, J.penalty.l2[:D]
    width = np.divide(1, np.sqrt(l2) if ridge else scale, out=np.zeros(D), where=scale > 0)
    present = np.flatnonzero(rows.weight)
    root_weight = np.sqrt(rows.weight[present])[:, None]

    def blocks() -> Iterator[Array]:
        for columns in np.array_split(np.arange(D), D // max(2**19 // N, 256) + 1):
            B = rows.X.take_columns(columns).to_array()[present]
            B *= root_weight * width[columns]
            yield B.T

    kernel = rows.X.row_gram(np.append(width**2, [0.0] * J.intercept))
    kernel = (
        root_weight * (kernel if rows.n_rows == N else principal(kernel, present)) * root_weight.T
    )
    kernel.flat[:: N + 1] += ridge
    # Centred columns are orthogonal to sqrt(s), so BB' is singular along it. The centred y is
    # orthogonal to it too, so adding curvature there makes the system solvable and changes nothing
    # else.
    anchor = root_weight.T * np.sqrt(J.intercept * kernel.trace() / N)

    def root() -> Array:
        return np.vstack([triangular_root(blocks(), N), anchor, ridge * np.eye(N)])

    factor = Factor(kernel + anchor.T @ anchor, root, np.zeros(N), equilibrate=False)
    theta, a, R = np.zeros(J.shape), np.zeros((N, J.shape[0])), np.zeros(rows.y.shape)
    # The first round solves the system, and any more are iterative refinement.
    for _ in range(factor.n_solves):
        residual = root_weight * (rows.y - rows.X.times(theta))[present] - ridge * a
        change = factor.solve(residual.T).T
        a, R[present] = a + change, root_weight * change
        theta[:, :D] += rows.X.transposed_times(R)[:, :D] * width**2
    return theta
