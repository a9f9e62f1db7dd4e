"""Least squares with more columns than a factorisation can take."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from .._typing import Array
from ..linalg.conjugate_gradients import conjugate_gradients
from ..linalg.factor import Factor, principal, triangular_root
from ..matrices import memory
from ..objective.cost import Objective, Point
from ..objective.hessian import Products
from ..optimizers import ClosedForm
from ..optimizers.base import Iterate, Steps
from ..optimizers.closed_form import rounds


class WideClosedForm(ClosedForm):
    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J.standardized

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        yield Iterate(J.at(solve_wide(J)), remaining=np.inf)


def is_wide(J: Objective, least: int = 500) -> bool:
    """Whether to solve for one unknown a row, not one a column. J is in the user's units.

    Up to ``least`` columns, a summary is kept instead, from which ``partial_fit`` can go on.
    """
    D = len(J.moments.mean)
    if not (J.data.in_memory and least < D and J.n_weighted < D):
        return False
    return np.count_nonzero(J.penalty.free[:D]) in (0, D)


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

    kernel = rows.X.row_gram(np.append(width**2, [0.0] * J.intercept))
    kernel = (
        root_weight * (kernel if rows.n_rows == N else principal(kernel, present)) * root_weight.T
    )
    kernel.flat[:: N + 1] += ridge
    # Centred columns are orthogonal to sqrt(s), and so is y: any curvature will do that way.
    anchor = root_weight.T * np.sqrt(J.intercept * kernel.trace() / N)

    def root() -> Array:
        return np.vstack([triangular_root(blocks(), N), anchor, ridge * np.eye(N)])

    factor = Factor(kernel + anchor.T @ anchor, root, np.zeros(N), equilibrate=False)
    theta, a, R = np.zeros(J.shape), np.zeros((N, J.shape[0])), np.zeros(rows.y.shape)
    for _ in range(rounds(factor)):
        residual = root_weight * (rows.y - rows.X.times(theta))[present] - ridge * a
        change = factor.solve(residual.T).T
        a, R[present] = a + change, root_weight * change
        theta[:, :D] += rows.X.transposed_times(R)[:, :D] * width**2
    return theta


def shortened(user: Objective, weights: Array, allowed: float) -> tuple[Array, float]:
    """The least weights that cost at most ``allowed`` more, and how much more, with no factor.

    Conjugate gradients from zero, in the user's units, stay in the span of the rows, which is where
    those lie. If they do not get there, ``weights`` are returned: they are a minimum too.
    """
    J = user.standardized
    assert J.coordinates is not None
    point, scale = J.at(J.from_user(weights)), J.coordinates.scale
    width = np.append(np.divide(1, scale, out=0 * scale, where=scale > 0), [0.0] * J.intercept)
    moved, H = width * J.penalty.free > 0, J.products(point) or Products(J, point)
    in_user_units = J.workspace.inverse if user.penalty.free.all() else None
    in_user_units = in_user_units or partial(np.multiply, width**2 * moved)
    target, steps = point.theta * moved, count()

    def near(x: Array, residual: Array) -> bool:
        # The residual would tell this with no product, but its rounding may exceed what is allowed.
        due = (step := next(steps)) < 10 or step % 10 == 0
        return due and bool(np.vdot(target - x, H.times(target - x)) <= allowed)

    found = conjugate_gradients(H.times, H.times(target), in_user_units, 0.0, 5000, near)
    new = J.at(np.where(moved, found.x, point.theta))
    more = max(new.cost - point.cost, 0.0)
    return (J.to_user(new.theta), more) if more <= allowed else (weights, 0.0)
