"""Newton's steps with an exact line search: the last resort for a classifier.

The loss of a row that lies far out is a wall, nearly flat on one side and very steep on the other.
No quadratic model sees it from afar, and next to it the model sees nothing else. So the step's
direction is good, but the right length may be 1e-10 or 1e10.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows
from ..objective.cost import Objective, Point
from ..objective.losses import Loss
from .base import Iterate, Optimizer, Steps
from .line_search import promised_fall
from .newton import Newton


class Careful(Optimizer):
    """Follow each of a solver's steps to the lowest point on its line."""

    default_max_iter = 100
    exact = True
    shows_separation = False

    def __init__(self, solver: Newton) -> None:
        self.solver, self.name = solver, solver.name

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        while True:
            step = self.solver.step(J, point)
            promise = promised_fall(J, point, step)
            for overshoot in (0.1, 0.0):  # up a wall the slope may be mild, and J higher
                new = J.at(point.theta + lowest_along(J, point, step, promise, overshoot) * step)
                if new.cost <= point.cost:
                    break
            if not new.cost <= point.cost * (1 + 1e-9) or np.array_equal(new.theta, point.theta):
                return
            yield Iterate(new, remaining=max(promise, point.cost - new.cost))
            point = new


def lowest_along(
    J: Objective, point: Point, step: Array, promise: float, overshoot: float
) -> float:
    """The length at which J levels off, by bisection on its slope, which sees further than J."""
    penalty, low, high, length = J.penalty, 0.0, np.inf, 1.0
    while promise > 0 and low < min(high * (1 - 1e-15), 1e40) and high > 1e-40:
        w = point.theta + length * step
        slope = ((penalty.l2 * w + penalty.l1 * np.sign(w)) * step).sum()
        slope += J.data.reduce(partial(_loss_slope, J.loss, point.theta, step, length))
        if -0.1 * promise <= slope <= overshoot * promise and (length >= 0.3 or slope > 0):
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        length = 4 * low if high == np.inf else (low + high) / 2 if low else high / 16
    return low


def _loss_slope(loss: Loss, theta: Array, step: Array, length: float, rows: Rows) -> float:
    U = rows.X.times(step)
    derivative = loss.derivative(rows.scores(theta) + length * U, rows.y)
    return float(rows.weight @ (derivative * U).sum(axis=1))
