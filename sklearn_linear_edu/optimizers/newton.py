"""Newton's method."""

from collections.abc import Callable, Iterator

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point
from ..objective.hessian import conjugate_gradients
from .base import Iterate, Optimizer, Steps
from .line_search import backtrack, promised_fall
from .quadratic import newton_step


class Newton(Optimizer):
    """Step to the minimum of J's quadratic model: ``w -= H^-1 g``.

    For logistic regression this is iteratively reweighted least squares. With L1 or ``positive``
    the model keeps those terms exactly: proximal Newton (Lee, Sun and Saunders, 2014).

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> model = Lasso(0.2, optimizer=Newton()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.7])
    """

    name = "newton"
    default_max_iter = 200
    exact = True

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        everything = np.ones(J.shape, bool)
        return descend(J, point, lambda point: newton_step(J, point, everything))


class TruncatedNewton(Optimizer):
    """Newton's method by conjugate gradients, for "auto" where the Hessian is too large to form."""

    name = "newton"
    default_max_iter = 200

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        everything = np.ones(J.shape, bool)

        def step(point: Point) -> Array:
            return conjugate_gradients(J, point.theta, -point.gradient, everything, 1e-3, 2000)[0]

        return descend(J, point, step)


def descend(J: Objective, point: Point, step_at: Callable[[Point], Array]) -> Iterator[Iterate]:
    """Take Newton steps, shortened where the model is too hopeful, until only rounding is left."""
    while True:
        step = step_at(point)
        promise = promised_fall(J, point, step)
        new = backtrack(J, point, step)
        finished = new is None or promise <= J.cost_noise(point)
        if finished:
            new = _leave_saturation(J, new or point)
            finished = point.cost - new.cost <= 1e-6 * point.cost
        assert new is not None
        point = new
        yield Iterate(point, remaining=promise * min(1.0, 1e3 * promise / (point.cost or 1.0)))
        if finished:
            return


def _leave_saturation(J: Objective, point: Point) -> Point:
    """Far out, a classifier has no curvature to steer by. The way back is towards 0."""
    if J.loss.quadratic or promised_fall(J, point, -point.theta) <= 1e-3 * point.cost:
        return point
    return backtrack(J, point, -point.theta) or point
