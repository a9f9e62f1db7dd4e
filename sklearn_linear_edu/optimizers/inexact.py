"""Inexact Newton steps, each only as accurate as it needs to be. "auto" tries these first.

Far from the minimum the quadratic model is poor, so it would be a waste to minimise it exactly. The
allowed error shrinks as the fit gets nearer, which keeps Newton's fast convergence (Dembo,
Eisenstat and Steihaug, "Inexact Newton methods", 1982). These steps have no safeguards for hard
data. They end where they seem to have arrived, or stop making progress, and safeguarded steps go on
if need be.
"""

import numpy as np

from .._typing import Array
from ..objective.certificate import gap_estimate, gap_scale
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.rounding import cost_noise
from ..objective.summary import for_gram
from .inner.base import EARLY, Accuracy, InnerSolver, Step
from .line_search import ARMIJO, Move, Search
from .step_control import WithCurvatureFloor

#: The largest and the smallest relative error that a step is asked for.
LOOSEST, FINEST = 0.3, 1e-4
#: The relative gap that a small fit goes on to, because that takes only a step or two more. Without
#: a penalty, users compare the weights' digits with a textbook's, so we go further still.
POLISHED, POLISHED_UNPENALIZED = 1e-17, 1e-20
#: We give up after this many late steps that have not cut the predicted decrease to a third.
PATIENCE = 5
#: A step of less than this length shows that its model has missed some curvature.
#: It is empirical.
CUT_SHORT = 0.1
#: The most inexact steps in a fit.
MOST_STEPS = 100
#: How often to ask for the cheap convergence test before the strict one, which may form a Hessian.
CHEAP_TESTS = 2


class Inexact(WithCurvatureFloor):
    """Steps towards the relative gap ``tol``, or if ``polish`` is set, to nearly the last digit.

    With ``offers_dual_point``, the convergence test can succeed a step or two earlier. The weights
    are then only as accurate as ``tol`` requires.
    """

    def __init__(
        self, inner: InnerSolver, tol: float, polish: bool, offers_dual_point: bool
    ) -> None:
        super().__init__(inner)
        self.offers_dual_point = offers_dual_point
        self.tol, self.polish, self.ends_at_minimum, self.max_steps = tol, polish, False, MOST_STEPS

    def prepare(self, J: Objective) -> Objective:
        if J.is_least_squares and not (J.penalty.smooth or J.penalty.has_groups):
            # A summary costs as much as the Gram matrix, of which the lasso may need only a part.
            return for_gram(J) if self.inner.forms_hessian else J.standardized
        return super().prepare(J)

    def begin(self, J: Objective) -> None:
        super().begin(J)
        # For least squares the model is J itself, so even the first step is worth making accurate.
        error = FINEST if J.is_least_squares else LOOSEST
        self.accuracy = Accuracy(error, gap=0.0 if self.polish else self.tol)
        #: Each step's predicted decrease, as a fraction of J.
        self.decreases: list[float] = []
        #: The multiple of each step that the line search took.
        self.lengths = [1.0]
        self.cheap_tests_left = 0 if self.polish or J.has_unpenalized_features else CHEAP_TESTS

    def plan_search(self, point: Point, step: Step) -> tuple[Step, Search]:
        super().plan_search(point, step)
        self.decreases.append(max(self.decrease, 0.0) / gap_scale(point.cost, self.J.null_cost))
        if self.floor and self.lengths[-1] < CUT_SHORT:
            # The squared hinge, say, has no curvature outside the margin, so the Hessian omits
            # those rows. Backtracking stops just before such a row enters the margin, and the next
            # Hessian omits it again. An exact search stops just inside.
            return step, Search(exact_up_to=1.0)
        if self.decreases[-1] <= EARLY or self.J.is_least_squares:
            return step, ARMIJO
        # An early step overshoots on a rare class, and falls short as a classifier grows confident.
        # So we look for a good length, and not just for one that lowers J.
        return step, Search(sufficient=0.3, extend=self.J.penalty.smooth, by_scores=True)

    def review(self, before: Point, step: Step, move: Move) -> Point:
        J, point, relative_decrease = self.J, move.point, self.decreases[-1]
        self.lengths.append(move.length)
        # The gap before the step was about the predicted decrease. Two errors keep the step from
        # closing it. One is the inner solver's: an error e in the step leaves e^2 of the gap. The
        # other is the model's, which is Newton's quadratic convergence: it leaves a fraction that
        # is about as large as the relative gap itself. The 10 is a safety margin.
        left_by_model = 0.0 if J.is_least_squares else min(10 * relative_decrease, 1.0)
        if self.floor:  # it is a third error, as it makes the model differ from J's own
            left_by_model = max(left_by_model, self.floor**2 if move.length == 1 else 1.0)
            self.adjust_floor(move, self.is_stuck(before, move))
        gap_left = relative_decrease * max(step.error**2, left_by_model)
        self.dual_point = self._dual_point(before, step, move) if gap_left <= self.tol else None
        # If that dual point fails the test, we go on and aim 100 times lower.
        has_dual = self.dual_point is not None
        gap_over_aim = 100.0 if has_dual else self._gap_over_aim(point, gap_left, step)
        self.remaining = np.inf  # this tells the training loop not to test yet
        if gap_over_aim <= 1 and step.error > 0 and self.cheap_tests_left:
            # We ask for the cheap convergence test, but do not finish. If it just fails, another
            # step takes less time than the strict test would, and aims 100 times lower.
            self.remaining = gap_over_aim * self.tol / 2 * gap_scale(point.cost, J.null_cost)
            self.cheap_tests_left -= 1
            gap_over_aim = 100.0
        # Steps still improve the weights after their decrease is too small to show in J. So we go
        # on until it is below J's rounding error by as much as one more step would gain.
        at_rounding = move.length == 0 or self.decrease <= cost_noise(J, point) * step.error**2
        self.is_finished = gap_over_aim <= 1 or at_rounding or self._is_too_slow()
        error = self._next_error(relative_decrease * left_by_model, gap_over_aim)
        self.accuracy = Accuracy(error, self.accuracy.gap, relative_decrease)
        return point

    def _dual_point(self, before: Point, step: Step, move: Move) -> Array | None:
        """Return the rows' derivatives at the minimum of the model, if the step went there."""
        J = self.J
        # Such a dual point gives no bound if J has unpenalised features.
        is_wanted = self.offers_dual_point and not J.has_unpenalized_features
        if step.curvatures is None or move.length != 1 or not is_wanted:
            return None
        return J.row_derivatives(before) + step.curvatures.times(move.point.scores - before.scores)

    def _next_error(self, next_gap: float, gap_over_aim: float) -> float:
        """The relative error to allow in the next step. This is the method's "forcing term".

        The distance from the minimum is about sqrt(next_gap). An error of the root of that distance
        keeps the convergence superlinear. A larger error will do if the step still reaches the aim,
        for which error^2 must be a little below 1 / gap_over_aim.
        """
        superlinear = next_gap**0.25
        enough_to_arrive = (0.1 / max(gap_over_aim, 1.0)) ** 0.5 if self.J.penalty.smooth else 0.0
        return min(max(superlinear, enough_to_arrive, FINEST), LOOSEST)

    def _gap_over_aim(self, point: Point, estimate: float, step: Step) -> float:
        """The relative gap divided by the one that we aim at, so that 1 or less means arrival.

        The ``estimate`` from the steps' sizes is tried first. Once that is small enough, we use the
        cheap form of the duality gap, which the convergence test will use too.
        """
        J = self.J
        if J.has_unpenalized_features:  # their test needs a Hessian, so we overshoot to be sure
            aim = POLISHED_UNPENALIZED if self.polish else self.tol / 100
            return estimate / max(aim, 1e-300)
        aim = POLISHED if self.polish else self.tol
        # After a step without any error, another inexact step could gain nothing more.
        if estimate > aim or step.error == 0:
            return estimate / max(aim, 1e-300)
        allowed = self.tol / 2 * gap_scale(point.cost, J.null_cost)
        return gap_estimate(J, point) / max(allowed, 1e-300)

    def _is_too_slow(self) -> bool:
        """Whether the last few steps have stopped shrinking, or all the steps are used up."""
        earlier, latest = self.decreases[:-PATIENCE], self.decreases[-PATIENCE:]
        is_stuck = len(earlier) > 1 and earlier[-1] / 3 < min(latest) and latest[-1] < EARLY
        # The line search shortens a step when new rows enter the squared hinge's margin, say. Slow
        # progress is then not the inner solver's fault, so exact steps would not help.
        is_finding_rows = self.floor > 0 and min(self.lengths[-PATIENCE:]) < 1
        return (is_stuck and not is_finding_rows) or len(self.decreases) == self.max_steps
