"""Invert the Hessian of one-hot data by eliminating its largest category, such as a user's ID.

No row uses two of those columns E, so their block of H is diagonal. Only the Schur complement over
the other columns F is left to factor:

    S = H_FF - H_FE H_EE^-1 H_EF
"""

import numpy as np
import scipy.sparse as sp

from ..._typing import Array
from ...data.design import Design
from ...data.sparse import Sparse
from ...linalg.conjugate_gradients import Preconditioner
from ...linalg.factor import cholesky, cholesky_solve
from ...objective.cost import Objective
from ...objective.point import Point

#: To make H invertible, unpenalised weights get an L2 term of at most this fraction of their
#: curvature. It is the same for all in the user's units, so the steps lead to the minimum of least
#: norm.
DAMPING = 1e-5


def largest_category(J: Objective, n_rows: int | None = None) -> range:
    """Return the longest run of columns in which no row has two non-zeros.

    If ``n_rows`` is given, only that many rows are examined.
    """
    A = J.rows.X
    if not (isinstance(A, Design) and isinstance(A.X, Sparse)):
        return range(0)
    # In CSR form, row n has the entries from starts[n] to starts[n + 1], so n rows need n + 1.
    columns, starts = A.X.rows.indices, A.X.rows.starts
    if n_rows is not None:
        starts = starts[: n_rows + 1]
    columns = columns[: starts[-1]]
    if not len(columns):
        return range(0)
    following = np.append(columns[1:], [A.D])
    following[starts[1:][np.diff(starts) > 0] - 1] = A.D  # a row's last entry has none
    if (following <= columns).any():  # the rows are not sorted
        return range(0)
    # A run that starts at column j must end before ends[j], where some row has its second entry.
    ends = np.full(A.D, A.D, following.dtype)
    np.minimum.at(ends, columns, following)
    ends = np.minimum.accumulate(ends[::-1])[::-1]
    first = int((ends - np.arange(A.D)).argmax())
    return range(first, int(ends[first]))


def by_elimination(J: Objective, category: range, point: Point) -> Preconditioner | None:
    """Return a function that applies H^-1 by block elimination, or None if S is singular.

    All outputs must share one Hessian. It is formed on the uncentred columns, which are sparse.
    """
    A, rows, E = J.rows.X, J.rows, slice(category.start, category.stop)
    h = rows.weight * J.loss.curvature(point.scores[:, :1], rows.y[:, :1])[:, 0]
    X = A.X.array @ sp.diags_array(A.scale)
    X_F = sp.hstack([X[:, : E.start], X[:, E.stop :], np.ones((len(h), int(J.intercept)))], "csr")
    F, l2 = np.delete(np.arange(J.shape[1]), E), J.penalty.l2.copy()
    l2[: A.D] += J.penalty.unpenalized[: A.D] * DAMPING * h.sum() * (A.scale / A.scale.max()) ** 2
    H_EF = (X[:, E].T @ sp.diags_array(h) @ X_F).tocsr()
    H_EE = Sparse(X[:, E]).squares_transposed_times(h[:, None])[0] + l2[E]
    S = Sparse(X_F).gram(h)
    S -= Sparse(H_EF).gram(1 / H_EE)
    S.flat[:: len(S) + 1] += l2[F]
    if (lower := cholesky(S)) is None:
        return None
    centre = np.append(A.offset * A.scale, [0.0] * J.intercept)

    def inverse(g: Array) -> Array:
        g, step = g + g[:, -1:] * centre, np.empty_like(g)
        # S x_F = g_F - H_FE H_EE^-1 g_E, and then x_E = H_EE^-1 (g_E - H_EF x_F).
        step[:, F] = cholesky_solve(lower, g[:, F] - (H_EF.T @ (g[:, E] / H_EE).T).T)
        step[:, E] = (g[:, E] - (H_EF @ step[:, F].T).T) / H_EE
        step[:, -1] += step @ centre
        return step

    J.workspace.inverse = inverse if J.is_least_squares else None
    return inverse
