"""Limited-memory BFGS."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from .._typing import Array
from ..matrices import memory
from ..objective.cost import Objective, Point, inner
from .base import Iterate, Optimizer, Steps
from .line_search import backtrack, promised_fall

#: Multiplies by a rough inverse of the Hessian.
Preconditioner = Callable[[Array], Array]
#: A step s, the change y in the gradient over it, and s'y.
Pair = tuple[Array, Array, float]


class LBFGS(Optimizer):
    """Newton's method with H^-1 estimated from the last few steps (Nocedal, 1980).

    The estimate starts from the identity, or with a ``tol`` from a rough Hessian.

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
        rough_inverse: Preconditioner = np.copy
        for iteration in count():
            if renewed := self.renewal(J, point, iteration):
                rough_inverse = renewed
                pairs.clear()
            step = -two_loop(point.gradient, pairs, rough_inverse)
            new = backtrack(J, point, step) or point
            yield Iterate(new)
            if new is point or promised_fall(J, point, step) <= 1e-4 * J.cost_noise(point):
                return
            s, y = new.theta - point.theta, new.gradient - point.gradient
            if (sy := inner(s, y)) > 0:
                pairs.append((s, y, sy))
            point = new

    def renewal(self, J: Objective, point: Point, iteration: int) -> Preconditioner | None:
        """A new rough inverse to start the estimate from, if one is due."""
        return None


def two_loop(g: Array, pairs: Sequence[Pair], rough_inverse: Preconditioner) -> Array:
    """H^-1 g, for the matrix nearest the rough one that has H s = y for each pair."""
    q, alphas = g.copy(), []
    for s, y, sy in reversed(pairs):
        alphas.append(inner(s, q) / sy)
        q -= alphas[-1] * y
    r = rough_inverse(q)
    if pairs:  # match the rough inverse's size to the latest curvature
        _, y, sy = pairs[-1]
        r *= sy / max(inner(y, rough_inverse(y)), 1e-300)
    for (s, y, sy), alpha in zip(pairs, reversed(alphas), strict=True):
        r += (alpha - inner(y, r) / sy) * s
    return r
