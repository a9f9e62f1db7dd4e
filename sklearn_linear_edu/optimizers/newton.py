"""Newton's method. This is the loop that a default fit runs."""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from .._typing import Array
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.summary import for_solver
from .base import Iterate, Optimizer, Steps
from .inner.cholesky import Cholesky
from .inner.gram_descent import GramDescent
from .line_search import line_search
from .safeguards import Safeguarded
from .step_control import StepControl


class Newton(Optimizer):
    """Step to the minimum of J's quadratic model: ``w -= H^-1 g``.

    For logistic regression this is iteratively reweighted least squares. A penalty other than L2
    stays in the model as it is, which gives proximal Newton (Lee, Sun and Saunders, 2014).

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
    #: How to take the steps: the first control is used until it is finished, and then the next.
    #: ``training/auto.py`` chooses them. If there are none, every step is exact.
    controls: tuple[StepControl, ...] = ()

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        for control in self.controls or [_exact_steps(J, steps)]:
            self.exact = control.ends_at_minimum
            control.begin(J)
            while not control.is_finished:
                # m(d) = g'd + d'H d / 2 + penalty(w + d)
                model = control.quadratic_model(point)
                # The inner solver finds the d that minimises m. Under L2 it solves H d = -g.
                step = control.inner.minimize(model, control.accuracy)
                # w += length * d, where the length is 1 unless J would not fall enough.
                step, search = control.plan_search(point, step)
                move = line_search(J, point, step.direction, search, step.scores)
                point = control.review(point, step, move)
                # The training loop tests each point. If the last point of a control fails the
                # test, we get here again, and go on with the more careful steps of the next.
                hands_over = control.is_finished and control.has_successor
                iterate = Iterate(point, control.remaining, hands_over, control.dual_point)
                yield iterate
                point = iterate.point  # the test may have evaluated it afresh

    def with_controls(self, *controls: StepControl, name: str | None = None) -> Self:
        """A copy that takes its steps in this way, and reports this name as ``optimizer_``."""
        newton = copy(self)
        for control in controls[:-1]:
            control.has_successor = True
        newton.controls, newton.name = controls, name or self.name
        newton.exact = controls[0].ends_at_minimum
        newton.default_max_iter = sum(control.max_steps for control in controls)
        return newton

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return self.controls[0].prepare(J) if self.controls else for_solver(J)

    def first_guess(self, J: Objective, theta: Array) -> Point:
        # A sparse product reads each column's K weights together, so we store them that way.
        return J.at(np.asfortranarray(theta) if J.is_sparse and not self.exact else theta)


def _exact_steps(J: Objective, steps: Steps) -> StepControl:
    inner = Cholesky() if J.penalty.smooth else GramDescent()
    return StepControl(inner) if steps.textbook else Safeguarded(inner)
