"""Exact Newton steps, with the safeguards that hard data needs.

Newton's step is only as good as the Hessian, which can mislead in three ways.

1. A loss such as Huber's has no curvature far from the fit, so the step can be unbounded. We give
   each row a floor on its curvature, as ``step_control.py`` explains.
2. A saturated row of a classifier has a slope but almost no curvature. We limit how far a step may
   move the scores, and try a step with a larger L2 term too (Levenberg-Marquardt damping).
3. The loss of an outlying row is nearly flat on one side and very steep on the other. The step's
   direction is then good, but its right length may be 1e-10 or 1e10. An exact line search finds it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.rounding import cost_noise, gradient_noise, slope_from_rounded_columns
from .inner.base import InnerSolver, QuadraticModel, Step
from .line_search import Move, Search, line_search, towards_zero
from .step_control import WithCurvatureFloor

#: The most weights whose Hessian a block of Dask data sends back with every gradient.
MOST_GATHERED = 400
#: The floor on the curvature below which a lower one would change nothing.
NEGLIGIBLE_FLOOR = 1e-9
#: A step may move a score by this much, plus three times the largest score so far.
TRUSTED_MOVE = 100.0
#: A step whose entries are all below this is too short to need that check, which takes a pass.
SAFE_STEP = 20.0
#: Under a penalty other than L1 and L2, we stop if so many steps have gained only such a fraction.
SLOW_PROGRESS = (6, 1e-8), (30, 1e-3)


class Safeguarded(WithCurvatureFloor):
    """``for_outliers`` asks for an exact line search even where the loss has curvature."""

    def __init__(self, inner: InnerSolver, for_outliers: bool = False) -> None:
        super().__init__(inner)
        self.for_outliers = for_outliers
        if for_outliers:
            self.ends_at_minimum, self.max_steps = True, 100

    def prepare(self, J: Objective) -> Objective:
        """On Dask, a small Hessian is fetched in the same pass over the data as the gradient."""
        J = super().prepare(J)
        if (
            J.data.in_memory
            or J.is_least_squares
            or not (J.strictly_convex and self.ends_at_minimum)
        ):
            return J
        return replace(J, gathers_hessian=J.shape[0] * J.shape[1] <= MOST_GATHERED)

    def begin(self, J: Objective) -> None:
        super().begin(J)
        self.decrease_before, self.was_limited = 0.0, False
        self.costs: list[float] = []

    def plan_search(self, point: Point, step: Step) -> tuple[Step, Search]:
        super().plan_search(point, step)
        J = self.J
        if self.floor or self.for_outliers:
            # Going beyond the whole step would move the weights that it sets to 0 away from 0
            # again. Only outliers make that worthwhile.
            may_extend = self.for_outliers or J.penalty.smooth
            return step, Search(exact_up_to=1e40 if may_extend else 1.0)
        times_too_long = self._times_too_long(point, step.direction)
        self.was_limited = times_too_long > 1
        # Longer steps would blur the direction along which separable classes run apart.
        extend = J.penalty.smooth and not (J.is_least_squares or J.may_be_separable)
        is_clear = self.decrease > 1e3 * cost_noise(J, point)
        return Step(step.direction / max(times_too_long, 1.0)), Search(extend=extend and is_clear)

    def review(self, before: Point, step: Step, move: Move) -> Point:
        self.remaining, point = self.decrease, move.point
        if self.floor:
            is_stuck = self.is_stuck(before, move)
            self.is_finished = is_stuck and self.floor < NEGLIGIBLE_FLOOR
            self.adjust_floor(move, is_stuck)
        elif self.for_outliers:
            self.remaining = max(self.decrease, before.cost - point.cost)
            self.is_finished = np.array_equal(point.theta, before.theta)
        else:
            point = self._review_curved(before, move)
        self.is_finished |= self._is_too_slow(point) and not (move.length == 1 and self._saturates)
        self.decrease_before = self.decrease
        self.is_finished |= self.has_successor and len(self.costs) >= self.max_steps
        return point

    def _review_curved(self, before: Point, move: Move) -> Point:
        """Review a step under a strictly convex loss, whose rows may still be saturated."""
        J, point = self.J, move.point
        if self.was_limited:
            point = min(point, self._damped_move(before), key=lambda each: each.cost)
        # Convergence is quadratic, so about decrease^2 / J is left. The 1e3 is a safety margin.
        self.remaining *= min(1.0, 1e3 * self.decrease / (point.cost or 1.0))
        if point is before or self._only_rounding_is_left(before):
            # Before we end, we try the two ways down that a Hessian without curvature would miss.
            if self._slope_is_left(before, point):
                point = self._damped_move(point)
            point = towards_zero(J, point)
            if point.cost >= (1 - 1e-6) * before.cost:
                self.is_finished, self.remaining = True, 0.0
        return point

    def _times_too_long(self, point: Point, step: Array) -> float:
        """How many times further the step moves a score than the model can be trusted."""
        if self.J.is_least_squares or np.abs(step).max() <= SAFE_STEP:
            return 0.0
        score, move = self.J.over_scores(partial(_largest_scores, step), point, np.maximum)
        return float(move / (TRUSTED_MOVE + 3 * score))

    def _damped_move(self, point: Point) -> Point:
        """Take a step with |g| / 100 more curvature, so at most 100 long (Doikov, 2023)."""
        J = self.J
        l2 = J.penalty.l2 + _slope(J, point) / TRUSTED_MOVE
        damped = QuadraticModel(replace(J, penalty=replace(J.penalty, l2=l2)), point)
        return line_search(J, point, self.inner.minimize(damped, self.accuracy).direction).point

    def _slope_is_left(self, before: Point, point: Point) -> bool:
        """Whether the step has left most of the slope, as it does where H has no curvature."""
        J = self.J
        rounding = 1e3 * gradient_noise(J, point) + slope_from_rounded_columns(J, point)
        least = max(_slope(J, before) / 2, rounding)
        return not J.is_least_squares and _slope(J, point) > least

    def _only_rounding_is_left(self, before: Point) -> bool:
        J, decrease, previous = self.J, self.decrease, self.decrease_before
        # Near the minimum each step squares the error, so a tiny step after a small one is the
        # last.
        is_squaring = decrease <= 1e-10 * before.cost and decrease <= 1e-4 * previous
        if is_squaring and J.penalty.smooth:  # under L1, the next step may still move a zero
            return True
        return decrease <= cost_noise(J, before) and not self._saturates

    @property
    def _saturates(self) -> bool:
        """Whether the steps shrink by a steady factor, as they do while some rows are saturating.

        Such steps gain too little to show in J, but they may uncover a descent that those rows hid.
        """
        decrease, previous = self.decrease, self.decrease_before
        return not self.J.is_least_squares and 0.01 * previous < decrease < 0.95 * previous

    def _is_too_slow(self, point: Point) -> bool:
        """A model that ``inner/multipliers.py`` cannot finish gives slow steps that gain little."""
        self.costs.append(point.cost)
        return self.J.penalty.l1 is None and any(
            len(self.costs) > n_steps and point.cost >= (1 - gain) * self.costs[-1 - n_steps]
            for n_steps, gain in SLOW_PROGRESS
        )


def _slope(J: Objective, point: Point) -> float:
    """The length of J's gradient, or of its smallest subgradient."""
    return float(np.linalg.norm(J.penalty.smallest_subgradient(point.theta, point.gradient)))


def _largest_scores(step: Array, rows: Rows, Z: Array) -> Array:
    return np.array([np.abs(Z).max(), np.abs(rows.score_changes(step)).max()])
