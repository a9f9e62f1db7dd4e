"""Limited-memory BFGS."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from .._typing import Array
from ..data import memory
from ..linalg.conjugate_gradients import Preconditioner
from ..objective.cost import Objective, inner
from ..objective.point import Point
from ..objective.rounding import cost_noise
from .base import Iterate, Optimizer, Steps
from .lbfgs_start import InitialInverseHessian
from .line_search import line_search, predicted_decrease, towards_zero

#: A step s, the change y in the gradient over it, and s'y.
Pair = tuple[Array, Array, float]


class LBFGS(Optimizer):
    """Limited-memory BFGS, a quasi-Newton method (Nocedal, 1980).

    Newton's step is -H^-1 g, for the Hessian H and gradient g. L-BFGS estimates H^-1 from how the
    gradient changed over the last few steps. The estimate starts from the identity if ``tol=None``,
    and otherwise from a cheap approximation of the Hessian.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer=LBFGS()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([2.])
    """

    name = "lbfgs"
    default_max_iter = 5000

    def obstacle(self, J: Objective) -> str | None:
        return None if J.penalty.smooth else "takes only an L2 penalty, without positive=True"

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J if steps.textbook else super().prepare(J, steps)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        pairs: deque[Pair] = deque(maxlen=10 if memory.fits(32 * point.theta.size) else 1)
        preconditioner: Preconditioner = np.copy
        start = None if steps.textbook else InitialInverseHessian(J)
        if start and point.cost > 10 * J.null_cost:
            point = towards_zero(J, point)
        for iteration in count():
            if start and (renewed := start.renewed(point, iteration)):
                preconditioner = renewed
                pairs.clear()
            step = -two_loop(point.gradient, pairs, preconditioner)
            new = line_search(J, point, step).point
            yield Iterate(new)
            if new is point or predicted_decrease(J, point, step) <= 1e-4 * cost_noise(J, point):
                return
            s, y = new.theta - point.theta, new.gradient - point.gradient
            # Only a pair with s'y > 0 keeps the estimate of H positive definite.
            if (sy := inner(s, y)) > 0:
                pairs.append((s, y, sy))
            point = new


def two_loop(g: Array, pairs: Sequence[Pair], preconditioner: Preconditioner) -> Array:
    """Return the estimate of H^-1 g, by the two-loop recursion.

    ``preconditioner`` multiplies by the initial estimate of H^-1. Each pair (s, y) then corrects
    the estimate so that H s = y (Nocedal and Wright, "Numerical Optimization", 2006, algorithm
    7.4).
    """
    q, alphas = g.copy(), []
    for s, y, sy in reversed(pairs):
        alphas.append(inner(s, q) / sy)
        q -= alphas[-1] * y
    r = preconditioner(q)
    if pairs:  # scale the initial estimate to match the curvature along the latest step
        _, y, sy = pairs[-1]
        r *= sy / max(inner(y, preconditioner(y)), 1e-300)
    for (s, y, sy), alpha in zip(pairs, reversed(alphas), strict=True):
        r += (alpha - inner(y, r) / sy) * s
    return r
