"""Least squares and ridge regression, solved directly."""

from collections.abc import Callable, Iterator

import numpy as np

from .._typing import Array
from ..linalg.double_precision import least_squares_gradient
from ..linalg.factor import ILL_CONDITIONED, WELL_CONDITIONED
from ..linalg.least_norm import least_norm_map
from ..objective.cost import Objective
from ..objective.hessian import independent_parts
from ..objective.point import Point
from ..objective.rounding import cost_noise, null_direction_noise
from ..objective.summary import for_gram, summarized
from .base import Iterate, Optimizer, Steps
from .wide_least_squares import FEW_COLUMNS, MOST_SUMMARIZED, is_wide, solve_wide

#: Up to this many rows times weights, refinement is so cheap that it always runs.
ALWAYS_REFINED = 300
#: Up to this many, it runs if some digits may have been lost.
MAX_REFINED = 1e5
#: Up to this many, it runs if the Hessian is ill-conditioned.
MAX_REFINED_IF_ILL = 2e7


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
    exact = direct = streams = True
    #: Whether "auto" chose it. ``partial_fit`` never continues such a fit, so no summary is kept.
    only_for_speed = False

    def obstacle(self, J: Objective) -> str | None:
        if not J.is_least_squares:
            return "needs the squared loss"
        return None if J.penalty.smooth else "has a formula only for L2, without positive=True"

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        if J.coordinates is not None or self.is_by_rows(J):
            return J.standardized
        # A summary of the rows lets ``partial_fit`` go on later, and reads Dask data only once.
        return for_gram(J) if self.only_for_speed and J.data.in_memory else summarized(J)

    def is_by_rows(self, J: Objective) -> bool:
        """Whether to solve for one unknown for each row. J is in the user's units."""
        few_columns = self.only_for_speed and not J.has_unpenalized_features
        return is_wide(J, FEW_COLUMNS if few_columns else MOST_SUMMARIZED)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        assert J.coordinates is not None
        if J.original is not None and not J.summarized and self.is_by_rows(J.original):
            yield Iterate(J.at(solve_wide(J)), remaining=np.inf)
            return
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

        # J is quadratic, so one Newton step w <- w - H^-1 g is exact. Any more correct its
        # rounding.
        for _ in range(factor.n_solves):
            point = J.at(point.theta - solve(point.gradient, null_direction_noise(J, point)))
        weights = _refined(J, point.theta, solve, factor.weakest)
        # The convergence test sees only the point, so the weights must not cost more than it does.
        # Refinement can go wrong where H has tiny eigenvalues besides those that are 0.
        if least_norm and factor.weakest <= ILL_CONDITIONED:
            is_worse = J.at(J.from_user(weights)).cost > point.cost + cost_noise(J, point)
            weights = J.to_user(point.theta) if is_worse else weights
        yield Iterate(point, remaining=np.inf, weights=weights)


def _refined(J: Objective, theta: Array, solve: Callable[[Array], Array], weakest: float) -> Array:
    """Improve the weights by iterative refinement (Bjorck, 1967), and return them in user units.

    Each round computes the gradient on the data as given, in extra precision, and solves for a
    correction. That recovers the digits lost to centring and factoring. A round costs about fifty
    passes, so on larger data it runs only if more digits have been lost.
    """
    weights, given, c = J.to_user(theta), J.original, J.coordinates
    if given is None or c is None or not given.data.in_memory:
        return weights
    size, ill_conditioned = given.data.n_rows * theta.size, weakest <= ILL_CONDITIONED
    if size > (MAX_REFINED_IF_ILL if ill_conditioned else MAX_REFINED):
        return weights
    # An intercept far smaller than the mean of y is a difference of large terms, and has lost
    # digits.
    cancels = np.count_nonzero(np.abs(weights[:, -1]) < 1e-3 * np.abs(c.y_mean))
    if size > ALWAYS_REFINED and weakest > WELL_CONDITIONED and not cancels:
        return weights
    least, best, rows = np.inf, weights, given.rows
    for _ in range(6):
        gradient = least_squares_gradient(rows.X.blocks(), rows.y, rows.weight, weights)
        step = solve(c.gradient_from_user(gradient + given.penalty.l2 * weights))
        size = np.abs(step[:, : len(c.scale)]).max()
        if not size < least:
            return best
        least, best = size, weights - c.step_to_user(step)
        if not ill_conditioned and size <= 1e-13 * np.abs(theta).max():
            break
        weights = best
    return best
