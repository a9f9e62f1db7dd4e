"""Least squares and ridge regression, solved directly."""

from collections.abc import Callable, Iterator

import numpy as np

from .._typing import Array
from ..linalg.double_precision import least_squares_gradient
from ..linalg.factor import Factor
from ..linalg.least_norm import least_norm_map
from ..objective.cost import Objective, Point
from ..objective.hessian import independent_parts
from .base import Iterate, Optimizer, Steps

#: H is well conditioned if its least eigenvalue is above the first, and ill below the second.
WELL, ILL = 1e-4, 1e-10


class ClosedForm(Optimizer):
    """Solve the normal equations ``(X'X + alpha I) w = X'y``.

    They are solved on centred and scaled columns: by Cholesky where that is accurate, and from a QR
    factorisation of X where it is not. Of several minima it returns the one of least norm.

    Examples
    --------
    >>> from sklearn_linear_edu import Ridge
    >>> model = Ridge(2.0, optimizer=ClosedForm()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.])
    """

    name = "closed_form"
    default_max_iter = 1
    exact = direct = True

    def obstacle(self, J: Objective) -> str | None:
        if not J.is_least_squares:
            return "needs the squared loss"
        return None if J.penalty.smooth else "has a formula only for L2, without positive=True"

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J.for_solver(direct=True)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        assert J.coordinates is not None
        # H = X'X + alpha I is the same for every target, and at w = 0 the gradient is -X'y.
        if np.count_nonzero(point.theta[:, : len(J.coordinates.scale)]):
            point = J.at(np.zeros(J.shape))
        _, H = next(independent_parts(J, point, np.ones(J.shape, bool)))
        factor, least_norm = H.factor, None
        if factor.singular:
            to_user = np.append(J.coordinates.scale, [1.0] * J.intercept)
            least_norm = least_norm_map(factor, to_user, J.coordinates.noise.max())

        def solve(gradient: Array, noise: float = 0.0) -> Array:
            step = factor.solve(gradient, noise)
            return least_norm(step) if least_norm else step

        for _ in range(rounds(factor)):
            point = J.at(point.theta - solve(point.gradient, J.weak_noise(point)))
        yield Iterate(
            point, remaining=np.inf, weights=_refined(J, point.theta, solve, factor.weakest)
        )


def rounds(factor: Factor) -> int:
    """Newton's steps to take. Later ones remove rounding, which grows as H weakens."""
    if factor.weakest > WELL:
        return 1
    return 2 if factor.weakest > ILL else 5


def _refined(J: Objective, theta: Array, solve: Callable[[Array], Array], weakest: float) -> Array:
    """Iterative refinement against the data as given, with the gradient in extra precision.

    This wins back the digits lost to centring and factoring (Bjorck, 1967). A round costs as much
    as some fifty passes, so the larger the data, the more must have been lost.
    """
    weights, given, c = J.to_user(theta), J.original, J.coordinates
    if given is None or c is None or not given.data.in_memory:
        return weights
    size, ill_conditioned = given.data.n_rows * theta.size, weakest <= ILL
    if size > (2e7 if ill_conditioned else 1e5):
        return weights
    cancels = np.count_nonzero(np.abs(weights[:, -1]) < 1e-3 * np.abs(c.y_mean))  # in an intercept
    if size > 300 and weakest > WELL and not cancels:
        return weights
    least, best = np.inf, weights
    for _ in range(6):
        gradient = least_squares_gradient(given.rows.X, given.rows.y, given.rows.weight, weights)
        step = solve(c.gradient_from_user(gradient + given.penalty.l2 * weights))
        size = np.abs(step[:, : len(c.scale)]).max()
        if not size < least:
            return best
        least, best = size, weights - c.step_to_user(step)
        if not ill_conditioned and size <= 1e-13 * np.abs(theta).max():
            break
        weights = best
    return best
