"""Least squares and ridge regression, solved directly."""

from collections.abc import Callable, Iterator

import numpy as np

from .._typing import Array
from ..linalg.double_precision import least_squares_gradient
from ..linalg.least_norm import least_norm_map
from ..objective.cost import Objective, Point
from ..objective.hessian import Hessian
from .base import Iterate, Optimizer, Steps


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
        if not J.constant_hessian:
            return "needs the squared loss"
        return None if J.penalty.smooth else "has a formula only for L2, without positive=True"

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J.for_solver(direct=True)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        assert J.coordinates is not None
        # H = X'X + alpha I is the same for every target, and at w = 0 the gradient is -X'y.
        point = J.at(np.zeros(J.shape))
        H = Hessian(J, point, J.blocks[0], np.ones((1, J.shape[1]), bool))
        to_user = np.append(J.coordinates.scale, [1.0] * J.intercept)
        least_norm = least_norm_map(H.factor, to_user, J.coordinates.noise.max())

        def solve(gradient: Array, noise: float = 0.0) -> Array:
            return least_norm(np.array([H.factor.solve(g, noise) for g in gradient]))

        for _ in range(2 if H.factor.lower is not None else 4):  # later rounds remove rounding
            point = J.at(point.theta - solve(point.gradient, J.weak_noise(point)))
        ill_conditioned = H.factor.lower is None and H.factor.sigma.min(initial=1.0) < 1e-5
        yield Iterate(point, weights=_refined(J, point.theta, solve, ill_conditioned))


def _refined(
    J: Objective, theta: Array, solve: Callable[[Array], Array], ill_conditioned: bool
) -> Array:
    """Iterative refinement against the data as given, with the gradient in extra precision.

    This wins back the digits lost to centring and factoring (Bjorck, 1967). A round costs as much
    as some fifty passes, so large data gets it only if it is ill-conditioned.
    """
    weights, given, c = J.to_user(theta), J.original, J.coordinates
    if given is None or c is None or not given.data.in_memory:
        return weights
    if given.data.n_rows * theta.size > (2e7 if ill_conditioned else 1e5):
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
