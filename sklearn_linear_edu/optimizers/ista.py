"""Proximal gradient descent."""

from collections.abc import Iterator

from ..objective.cost import Objective, Point
from ..objective.curvature import largest_curvature
from .base import Iterate, Optimizer, Steps


class ISTA(Optimizer):
    """A gradient step on the smooth part, then the soft threshold (Daubechies et al., 2004).

    A numeric ``learning_rate`` is used on the data as given. The automatic one is 1 / L on
    standardised columns.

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
        return super().prepare(J, steps) if steps.learning_rate == "auto" else J

    def rate(self, J: Objective, steps: Steps) -> float:
        automatic = steps.learning_rate == "auto"
        return 1 / largest_curvature(J) if automatic else float(steps.learning_rate)

    def stability(self) -> float:
        return 2.0

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        a = self.rate(J, steps)
        while True:
            # w = prox(w - a g)
            point = J.at(J.penalty.prox(point.theta - a * point.gradient, a))
            yield Iterate(point)
