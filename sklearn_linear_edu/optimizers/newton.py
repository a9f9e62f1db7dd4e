"""Newton's method."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point
from ..objective.hessian import conjugate_gradients
from . import lbfgs
from .base import Iterate, Optimizer, Steps
from .head_start import head_start
from .line_search import backtrack, extend, leave_saturation, overreach, promised_fall
from .quadratic import newton_step

StepAt = Callable[[Objective, Point], Array]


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

    def first_guess(self, J: Objective, theta: Array) -> Array:
        return theta if J.data.in_memory else head_start(J, theta, lbfgs.descend)

    def step(self, J: Objective, point: Point) -> Array:
        return newton_step(J, point, np.ones(J.shape, bool))

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        return descend(J, point, self.step)


class TruncatedNewton(Newton):
    """Newton's method by conjugate gradients, for "auto" where the Hessian is too large to form."""

    exact = False

    def step(self, J: Objective, point: Point) -> Array:
        everything = np.ones(J.shape, bool)
        return conjugate_gradients(J, point.theta, -point.gradient, everything, 1e-8, 2000)[0]


class SmallNewton(Optimizer):
    """Newton's method compiled whole, for "auto" on a small two-class problem with an L2 penalty.

    That is what a grid search fits by the hundred, and in NumPy most of its time is overhead.
    """

    name = "newton"
    exact = True

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        from ..kernels.small_newton import newton_iterates

        rows = J.rows
        problem = rows.X.to_array().T, rows.y[:, 0], rows.weight, J.penalty.l2
        W, G, costs = np.tile(point.theta, (50, 1)), np.empty((50, J.shape[1])), np.empty(50)
        count = newton_iterates(tuple(map(np.ascontiguousarray, problem)), W, G, costs)
        for t in range(min(1, count - 1), count):
            yield Iterate(Point(W[t : t + 1], costs[t], G[t : t + 1]), remaining=np.inf)


def descend(J: Objective, point: Point, step_at: StepAt) -> Iterator[Iterate]:
    """Take Newton steps, shortened where the model is too hopeful, until only rounding is left."""
    previous = 0.0
    while True:
        step = step_at(J, point)
        promise, before = promised_fall(J, point, step), point
        new = _advance(J, point, step, step_at)
        # Near the minimum each step squares the error, so a tiny step after a small one is the
        # last.
        squaring = promise <= 1e-10 * point.cost and promise <= 1e-4 * previous
        # While rows are still saturating, steps shrink by a steady factor, too little for J to
        # show.
        creeping = not J.loss.quadratic and 0.01 * previous < promise < 0.95 * previous
        unseen = promise <= J.cost_noise(point) and not creeping
        if new is None or unseen or (squaring and J.penalty.smooth):
            point = leave_saturation(J, new or point)
            if point.cost >= (1 - 1e-6) * before.cost:
                yield Iterate(point, remaining=0.0)
                return
        else:
            point = extend(J, point, new)
        yield Iterate(point, remaining=promise * min(1.0, 1e3 * promise / (point.cost or 1.0)))
        previous = promise


def _advance(J: Objective, point: Point, step: Array, step_at: StepAt) -> Point | None:
    """Take the step, unless it goes far beyond where the model holds.

    Saturated rows have a slope but almost no curvature, and send the step off to infinity. Adding
    |g| to the curvature tames that (Doikov, 2023). The better of the tamed step and the
    shortened one is taken.
    """
    excess = overreach(J, point, step)
    if excess <= 1:
        return backtrack(J, point, step)
    damping = 0.01 * np.linalg.norm(J.penalty.smallest_subgradient(point.theta, point.gradient))
    damped = step_at(replace(J, penalty=replace(J.penalty, l2=J.penalty.l2 + damping)), point)
    found = [new for trial in (step / excess, damped) if (new := backtrack(J, point, trial))]
    return min(found, key=lambda new: new.cost, default=None)
