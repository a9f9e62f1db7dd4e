"""Limited-memory BFGS."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from .._typing import Array
from ..matrices import memory
from ..objective.cost import Objective, Point
from .base import Iterate, Optimizer, Steps
from .head_start import head_start
from .line_search import backtrack, leave_saturation, promised_fall
from .preconditioner import Preconditioner, is_due, preconditioner

#: A step s, the change y in the gradient over it, and s'y.
Pair = tuple[Array, Array, float]


class LBFGS(Optimizer):
    """Newton's method with H^-1 estimated from the last few steps (Nocedal, 1980).

    The estimate starts from a rough Hessian, renewed now and then, in place of the identity.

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
        return None if J.penalty.smooth else "needs a smooth cost, with no L1 and no positive=True"

    def first_guess(self, J: Objective, theta: Array) -> Array:
        return head_start(J, theta, descend)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        return descend(J, leave_saturation(J, point) if point.cost > 10 * J.null_cost else point)


def descend(J: Objective, point: Point) -> Iterator[Iterate]:
    pairs: deque[Pair] = deque(maxlen=10 if memory.fits(32 * point.theta.size) else 1)
    cost_then = np.inf
    for iteration in count():
        if is_due(J, iteration, fall=1 - point.cost / cost_then):
            rough_inverse, cost_then = preconditioner(J, point, iteration), point.cost or 1.0
            pairs.clear()
        step = -two_loop(point.gradient, pairs, rough_inverse)
        new = backtrack(J, point, step) or point
        yield Iterate(new)
        if new is point or promised_fall(J, point, step) <= 1e-4 * J.cost_noise(point):
            return
        s, y = new.theta - point.theta, new.gradient - point.gradient
        if (sy := _dot(s, y)) > 0:
            pairs.append((s, y, sy))
        point = new


def two_loop(g: Array, pairs: Sequence[Pair], rough_inverse: Preconditioner) -> Array:
    """H^-1 g, for the matrix nearest the rough one that has H s = y for each pair."""
    q, alphas = g.copy(), []
    for s, y, sy in reversed(pairs):
        alphas.append(_dot(s, q) / sy)
        q -= alphas[-1] * y
    r = rough_inverse(q)
    if pairs:  # match the rough inverse's size to the latest curvature
        _, y, sy = pairs[-1]
        r *= sy / max(_dot(y, rough_inverse(y)), 1e-300)
    for (s, y, sy), alpha in zip(pairs, reversed(alphas), strict=True):
        r += (alpha - _dot(y, r) / sy) * s
    return r


def _dot(a: Array, b: Array) -> float:
    return float(np.einsum("kj,kj", a, b))
