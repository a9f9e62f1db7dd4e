"""Newton's steps with an exact line search: the last resort for a classifier.

The loss of a row that lies far out is a wall, nearly flat on one side and very steep on the other.
No quadratic model sees it from afar, and next to it the model sees nothing else. So the step's
direction is good, but the right length may be 1e-10 or 1e10.
"""

from collections.abc import Iterator

import numpy as np

from ..objective.cost import Objective, Point
from ..optimizers.base import Iterate, Optimizer, Steps
from ..optimizers.line_search import lowest_along, promised_fall
from .guarded_newton import GuardedNewton
from .row_space import RowSpaceNewton


class Careful(Optimizer):
    """Follow each of a solver's steps to the lowest point on its line."""

    default_max_iter = 100
    exact = True
    shows_separation = False

    def __init__(self, solver: GuardedNewton) -> None:
        self.solver, self.name = solver, solver.name

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        by_rows = isinstance(self.solver, RowSpaceNewton)
        return self.solver.prepare(J, steps) if by_rows else super().prepare(J, steps)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        while True:
            step = self.solver.step(J, point)
            new, _ = lowest_along(J, point, step, 1e40 if J.penalty.l1 is not None else 1.0)
            if not new.cost <= point.cost * (1 + 1e-9) or np.array_equal(new.theta, point.theta):
                return
            yield Iterate(new, remaining=max(promised_fall(J, point, step), point.cost - new.cost))
            point = new
