"""The decisions around each step of Newton's method: its accuracy, its line search, and the end.

``StepControl`` makes them as the textbook does. Its subclasses make Newton's method faster
(``inexact.py``) or safer (``safeguards.py``), without changing the loop in ``newton.py``.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..losses import Loss
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.rounding import cost_noise
from ..objective.summary import for_solver
from .inner.base import Accuracy, InnerSolver, QuadraticModel, Step
from .line_search import ARMIJO, Move, Search, predicted_decrease

#: The first floor on the curvature. ``losses/curvature_floor.py`` says what it is a fraction of.
FIRST_FLOOR = 1.0
#: A step that is cut to less than this fraction of its length has met curvature that H lacks.
TINY_LENGTH = 1e-3


class StepControl:
    """Exact steps with backtracking, until the predicted decrease is lost in rounding."""

    #: The J of the present run, which ``begin`` sets.
    J: Objective
    #: Whether another control takes over from it, at the latest after ``max_steps`` steps.
    has_successor = False
    #: The rows' derivatives that the latest model predicts, if they may prove convergence.
    dual_point: Array | None = None

    def __init__(self, inner: InnerSolver) -> None:
        self.inner, self.max_steps = inner, inner.max_steps
        #: Whether its steps end at the minimum, to rounding.
        self.ends_at_minimum = inner.solves_to_rounding

    def prepare(self, J: Objective) -> Objective:
        """J in the coordinates that the steps are to be taken in."""
        return for_solver(J)

    def begin(self, J: Objective) -> None:
        """Start a run on J."""
        self.J, self.is_finished, self.accuracy = J, False, Accuracy()
        #: The decrease that the latest step predicted, and an estimate of J - J* after that step.
        self.decrease = self.remaining = np.inf

    def quadratic_model(self, point: Point) -> QuadraticModel:
        return QuadraticModel(self.J, point)

    def plan_search(self, point: Point, step: Step) -> tuple[Step, Search]:
        """The step to search along, and how to search."""
        self.decrease = predicted_decrease(self.J, point, step.direction)
        return step, ARMIJO

    def review(self, before: Point, step: Step, move: Move) -> Point:
        """Take note of how the step went, and return the point to go on from."""
        self.remaining = self.decrease
        self.is_finished = move.length == 0 or self.decrease <= cost_noise(self.J, before)
        return move.point


class WithCurvatureFloor(StepControl):
    """Gives a loss that is not strictly convex a floor on its curvature, so that steps are finite.

    A loss such as Huber's has no curvature far from the fit. A subclass calls ``adjust_floor``
    after each step, which lowers the floor as the steps succeed.
    """

    def begin(self, J: Objective) -> None:
        super().begin(J)
        self.floor = 0.0 if J.strictly_convex else FIRST_FLOOR

    def quadratic_model(self, point: Point) -> QuadraticModel:
        J = self.J
        if self.floor:
            J = replace(J, loss=J.loss.with_curvature_floor(self.floor))
        return QuadraticModel(J, point)

    def is_stuck(self, before: Point, move: Move) -> bool:
        J = self.J
        if move.point.cost < before.cost - cost_noise(J, before):
            return False
        if not 0 < move.length < TINY_LENGTH:
            return True
        # A tiny step may end where another row's loss begins to curve, as at the margin of the
        # squared hinge. It gains too little to show in J, but the next Hessian includes that row.
        count = partial(J.over_scores, partial(_n_curved, J.loss))
        return count(move.point) <= count(before)

    def adjust_floor(self, move: Move, is_stuck: bool) -> None:
        """Lower the floor after a long step, and raise it after one that had to be cut short."""
        factor = 0.1 if move.length > 0.5 else 1 / max(move.length, 0.1)
        # If J did not fall at all, the floor itself may hide the way down, so we all but remove it.
        self.floor *= 1e-5 if is_stuck else factor
        self.floor = min(max(self.floor, 1e-12), 1.0)


def _n_curved(loss: Loss, rows: Rows, Z: Array) -> int:
    return int(np.count_nonzero(loss.hessian(Z, rows.y).diagonal))
