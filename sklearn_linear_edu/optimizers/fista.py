"""Accelerated proximal gradient descent."""

from collections.abc import Iterator
from math import sqrt

from ..objective.cost import Objective
from ..objective.point import Point
from .base import Iterate, Steps
from .ista import ISTA


class FISTA(ISTA):
    """Fast ISTA, which adds Nesterov's momentum to ISTA (Beck and Teboulle, 2009).

    Each step starts from a point v that is extrapolated from the weights w along their last step.

    Unless ``tol=None``, the extrapolation starts afresh whenever it leads uphill. That makes it
    converge linearly where the cost allows (O'Donoghue and Candes, 2015).

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> model = Lasso(0.2, optimizer=FISTA()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.7])
    """

    name = "fista"
    default_max_iter = 20_000

    def stability(self) -> float:
        return 4 / 3

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        a, t, ahead = self.rate(J, steps), 1.0, point
        while True:
            # w = prox(v - a g(v))
            new, a = self.proximal_step(J, ahead, a, steps)
            yield Iterate(new)
            if not steps.textbook and _leads_uphill(point, ahead, new):
                t = 1.0
            # With t' = (1 + sqrt(1 + 4 t^2)) / 2, extrapolate to v = w + (t - 1) / t' (w -
            # w_before).
            t, before = (1 + sqrt(1 + 4 * t * t)) / 2, t
            onwards = (before - 1) / t * (new.theta - point.theta)
            ahead = J.at(new.theta + onwards) if before > 1 else new
            point = new


def _leads_uphill(before: Point, ahead: Point, new: Point) -> bool:
    """Whether the move from ``before`` to ``new`` opposes the gradient step from ``ahead``."""
    return bool(((ahead.theta - new.theta) * (new.theta - before.theta)).sum() > 0)
