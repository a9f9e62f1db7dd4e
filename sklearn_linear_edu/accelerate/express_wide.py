"""An ordinary wide ridge in the user's own units, which reads X little beyond its Gram matrix.

With C the products of the centred rows, w = a (X - mean) and a (C + l2 / s) = y - y_mean. If the
rows' weighted slopes are then r, J's gradient is (r + l2 a) (X - mean), whose length C gives.
"""

import numpy as np

from ..linalg.factor import cholesky, cholesky_solve, least_eigenvalue
from ..matrices.matrix import DWARFS
from ..objective.cost import Objective, inner
from ..optimizers.base import Optimizer
from ..optimizers.closed_form import WELL
from .finished import Finished

#: A matrix whose least eigenvalue is a smaller share of its diagonal needs more than two rounds.
WEAKEST = 1e-7


def wide_ridge(J: Objective, optimizer: Optimizer) -> Finished | None:
    """For one target and dense X. None unless the columns have one penalty, and small means."""
    m, dense, s = J.moments, J.rows.X.X, J.rows.weight
    mean, l2 = m.mean * J.intercept, J.penalty.l2[0]
    unlike = (J.penalty.l2[: len(mean)] != l2) | (mean * mean > DWARFS * m.variance)
    if not (dense.plain and l2 > 0) or np.count_nonzero(unlike):
        return None
    X, C, root = dense.array, dense.row_products(mean), np.sqrt(s)
    # M is the system, made symmetric, over the size of its diagonal. Centred rows add up to 0, and
    # so does y, so any curvature will do that way.
    size = (s * C.diagonal()).max() + l2
    M = (C + J.intercept * size) * (root / size)
    M *= root[:, None]
    M.flat[:: len(M) + 1] += l2 / size
    if (lower := cholesky(M)) is None or not (weakest := least_eigenvalue(lower)) > WEAKEST:
        return None
    b = m.y_mean.item() * J.intercept
    y = J.rows.y[:, 0] - b
    a, theta, residual = np.zeros(len(y)), np.zeros(J.shape), J.intercept * (s @ y) - y
    w, costs, slopes = theta[0, : len(mean)], [s @ residual**2 / 2], [s * residual]
    for _ in range(1 if weakest > WELL else 2):
        excess = root * residual + l2 * a / root.clip(1e-300)
        change = -root * cholesky_solve(lower, excess) / size
        a += change
        w += change @ X - change.sum() * mean
        residual = X @ w - y
        shift = J.intercept * (s @ residual)
        residual -= shift
    theta[0, len(mean) :] = b - shift
    costs.append((s @ residual**2 + l2 * inner(w[None], w[None])) / 2)
    E = np.array([*slopes, s * residual + l2 * a])
    squares = np.abs(np.vecdot(E @ C, E))
    return Finished(
        optimizer, theta, np.array(costs), np.sqrt(squares), squares[1] / l2 / 2
    ).if_proved()
