"""Of the many minima of least squares, find the one with the least weights, with no large factor.

That one lies in the span of the rows, in the user's units. Conjugate gradients that solve for the
weights leave that span under most preconditioners. With one unknown a row, any will do.
"""

from functools import partial
from itertools import count

import numpy as np

from .._typing import Array
from ..linalg.conjugate_gradients import Linear, conjugate_gradients
from ..linalg.factor import cholesky, triangular_inverse
from ..objective.cost import Objective
from ..objective.hessian import Products

#: The steps before a preconditioner is bought, those with it, and those of the last resort.
FEW_STEPS, MORE_STEPS, MOST_STEPS = 50, 2000, 5000
#: The most columns on which that preconditioner is exact.
MOST_HEAVY = 1000


def shortened(user: Objective, weights: Array, allowed: float) -> tuple[Array, float]:
    """The least weights that cost at most ``allowed`` more, and how much more.

    If no search gets there, ``weights`` are returned: they are a minimum too.
    """
    J = user.standardized
    assert J.coordinates is not None
    point, scale = J.at(J.from_user(weights)), J.coordinates.scale
    width = np.append(np.divide(1, scale, out=0 * scale, where=scale > 0), [0.0] * J.intercept)
    units, H = width**2 * J.penalty.free, J.products(point) or Products(J, point)
    inverse = J.workspace.inverse if user.penalty.free.all() else None
    by_columns = partial(_by_columns, H, inverse or partial(np.multiply, units))
    target, found = point.theta * (units > 0), np.zeros(J.shape)
    for search, steps in (
        (by_columns, FEW_STEPS),
        (partial(_by_rows, user, units), MORE_STEPS),
        (by_columns, MOST_STEPS),
    ):
        new = found + search(target - found, allowed, steps)
        if _twice_the_rise(H, target - new) < _twice_the_rise(H, target - found):
            found = new
        last = J.at(np.where(units > 0, found, point.theta))
        if (more := max(last.cost - point.cost, 0.0)) <= allowed:
            return J.to_user(last.theta), more
    return weights, 0.0


def _twice_the_rise(H: Products, step: Array) -> float:
    return float(np.vdot(step, H.times(step)))


def _by_columns(H: Products, inverse: Linear, target: Array, allowed: float, most: int) -> Array:
    """H x = H target. ``inverse`` is that of a ridge in the user's units, alone or added to H."""
    steps = count()

    def near(x: Array, residual: Array) -> bool:
        # The residual would tell this with no product, but its rounding may exceed what is allowed.
        due = (step := next(steps)) < 10 or step % 10 == 0
        return due and _twice_the_rise(H, target - x) <= allowed

    return conjugate_gradients(H.times, H.times(target), inverse, 0.0, most, near).x


def _by_rows(user: Objective, units: Array, target: Array, allowed: float, most: int) -> Array:
    """x = diag(units) A'a with A x = A target."""
    A, s = user.standardized.rows.X, user.rows.weight

    def times(a: Array) -> Array:
        return A.times(units * A.transposed_times(a))

    def near(a: Array, residual: Array) -> bool:
        return bool((s @ residual**2).sum() <= allowed)

    found = conjugate_gradients(
        times, A.times(target), _rough_inverse(user, units), 0.0, most, near
    )
    return units * A.transposed_times(found.x)


def _rough_inverse(user: Objective, units: Array) -> Linear:
    """That of A diag(units) A', taken as U U' for its heaviest columns and a diagonal for the rest.

    By Woodbury's identity, (d + U U')^-1 = 1/d - U/d (I + U'U/d)^-1 U'/d.
    """
    X, A, s = user.rows.X.X, user.standardized.rows.X, user.rows.weight
    squares = units * A.squares_transposed_times(s[:, None])[0]
    # The factor then costs a step about as much as the rows do.
    k = int(min(2 * A.n_stored**0.5, np.count_nonzero(squares) // 4 + 1, MOST_HEAVY))
    heavy, light = np.split(np.argsort(-squares[: X.shape[1]]), [k])
    heavy.sort()
    norms = (X.squared_row_norms() - X.take_columns(heavy).squared_row_norms()).clip(1e-300)
    over_d = (s > 0) / ((norms / (s @ norms)).clip(0.01) * squares[light].sum())
    U, size = A.take_columns(heavy), np.sqrt(units[heavy])
    middle = size[:, None] * U.gram(over_d) * size
    middle.flat[:: k + 1] = middle.diagonal() * (1 + 1e-10) + 1
    if (lower := cholesky(middle)) is None:
        return partial(np.multiply, s[:, None])
    half = triangular_inverse(lower) * size
    C = half.T @ half

    def inverse(r: Array) -> Array:
        v = over_d[:, None] * r
        return v - over_d[:, None] * U.times(U.transposed_times(v) @ C)

    return inverse
