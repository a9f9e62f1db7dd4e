"""Proximal gradient descent."""

from collections.abc import Iterator
from typing import Any

from ..objective.cost import Objective
from ..objective.curvature import largest_curvature
from ..objective.point import Point
from ..objective.rounding import cost_noise
from .base import Iterate, Optimizer, Steps


class ISTA(Optimizer):
    """A gradient step on the smooth part, then the proximal step (Daubechies et al., 2004).

    ISTA is the iterative shrinkage-thresholding algorithm. A numeric ``learning_rate`` is used on
    the data as given. The automatic one is 1 / L, where L estimates the largest curvature of the
    smooth part, on standardised columns unless ``tol=None``. That rate is halved whenever a step
    meets more curvature than it allows for (backtracking).

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> model = Lasso(0.2, optimizer=ISTA()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.7])
    """

    name = "ista"
    default_max_iter = 50_000
    certifiable = False
    has_rate = True

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J if steps.textbook or self.takes_rate(steps) else super().prepare(J, steps)

    def rate(self, J: Objective, steps: Steps) -> float:
        automatic = steps.learning_rate == "auto"
        return 1 / largest_curvature(J) if automatic else float(steps.learning_rate)

    def stability(self) -> float:
        return 2.0

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        a = self.rate(J, steps)
        while True:
            point, a = self.proximal_step(J, point, a, steps)
            yield Iterate(point)

    def proximal_step(
        self, J: Objective, point: Point, a: float, steps: Steps
    ) -> tuple[Point, float]:
        """Return the next point and the rate used, halving an automatic rate a until it is safe."""
        while True:
            # w = prox(w - a g)
            rates = J.penalty.feasible_steps(a)
            new = J.at(J.penalty.prox(point.theta - rates * point.gradient, rates))
            if self.takes_rate(steps) or _within_bound(J, point, new, rates) or a < 1e-300:
                return new, a
            a /= 2


def _within_bound(J: Objective, point: Point, new: Point, rates: Any) -> bool:
    """Whether the smooth part curved by at most 1 / rate along the step, to rounding."""
    d = new.theta - point.theta
    rounding = 10 * cost_noise(J, point)
    return bool((d * (new.gradient - point.gradient - 1.01 * d / rates)).sum() <= rounding)
