"""How far to go along a direction.

The usual rule is backtracking: try the whole step, and shorten it until J falls by a fraction of
the decrease that the slope predicts. That is Armijo's condition (Nocedal and Wright, "Numerical
Optimization", 2006, section 3.1). Where J is too far from a parabola for that, an exact search
finds the length at which the slope along the line is 0.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..data.dense import Dense
from ..data.rows import Rows
from ..losses import Loss
from ..objective.cost import Objective, inner
from ..objective.point import Point
from ..objective.rounding import cost_noise
from ..objective.row_terms import RowTerms


class Search(NamedTuple):
    """The settings of a line search. The defaults give the textbook's backtracking."""

    #: The fraction of the predicted decrease that J must really fall by.
    sufficient: float = 1e-4
    #: Whether to try longer steps if the whole one gains more than a parabola would.
    extend: bool = False
    #: Whether to try each length on the scores Z + length * U alone, which needs no pass over X.
    #: That is also done whenever the inner solver has supplied U.
    by_scores: bool = False
    #: If this is above 0, the search is exact, and the step may be up to this many times as long.
    exact_up_to: float = 0.0


ARMIJO = Search()


class Move(NamedTuple):
    """Where a search has ended, and the multiple of the step that leads there."""

    point: Point
    length: float


def predicted_decrease(J: Objective, point: Point, step: Array) -> float:
    """How much J would fall over the step, if its smooth part were linear."""
    decrease = -inner(point.gradient, step)
    if J.penalty.smooth:
        return decrease
    return decrease - J.penalty.nonsmooth_change(point.theta, step)


def line_search(
    J: Objective, point: Point, step: Array, search: Search = ARMIJO, scores: Array | None = None
) -> Move:
    """Move from the point along the step. If J falls nowhere, stay, with a length of 0.

    ``scores`` is the change that the whole step makes in the scores, if that is known.
    """
    decrease, noise = predicted_decrease(J, point, step), cost_noise(J, point)
    # A decrease that is too small to show in J's rounding is taken on trust, because the gradient
    # is more accurate than differences of J.
    on_trust = noise * (decrease <= 10 * noise)
    if search.exact_up_to and decrease > noise:
        return _exact_search(J, point, step, decrease, search.exact_up_to)
    line = _Line(J, point, step, search.by_scores, scores)
    # J is never below 0, so a step that predicts many times J is far too long.
    length = 1.0 if decrease <= 10 * point.cost + noise else 10 * point.cost / decrease
    while decrease >= -noise:
        trial = line.trial(length)
        if trial.cost <= point.cost - search.sufficient * length * decrease + on_trust:
            # If J is a parabola, Newton's step gains exactly half of the predicted decrease.
            if search.extend and length == 1 and trial.cost < point.cost - 0.56 * decrease:
                trial = _extended(line, trial, decrease)
            return Move(line.point_of(trial), trial.length)
        if not length * decrease > noise:
            break
        length *= 0.5 if length > 0.1 else 0.1
    return Move(point, 0.0)


class _Trial(NamedTuple):
    length: float
    cost: float
    #: What is known there: all of the point, or only the loss at its scores.
    known: Point | RowTerms


class _Line:
    """J as a function of the length of one step."""

    def __init__(
        self, J: Objective, start: Point, step: Array, by_scores: bool, scores: Array | None
    ) -> None:
        self.J, self.start, self.step = J, start, step
        self.scores = J.score_changes(step) if by_scores and scores is None else scores

    def _weights(self, length: float) -> Array:
        return self.J.penalty.clip(self.start.theta + length * self.step)

    def trial(self, length: float) -> _Trial:
        J, theta = self.J, self._weights(length)
        if self.scores is None:
            point = J.at(theta)
            return _Trial(length, point.cost, point)
        loss = J.loss_of_scores(self.start.scores + length * self.scores)
        return _Trial(length, loss.value - J.baseline.floor + J.penalty.value(theta), loss)

    def point_of(self, trial: _Trial) -> Point:
        if isinstance(trial.known, Point):
            return trial.known
        loss = trial.known.with_gradient(self.J.loss, self.J.rows)
        # These scores are sums of steps, with their rounding errors. ``replace`` makes a copy whose
        # ``evaluated_by`` is unset, so the convergence test will compute the scores afresh.
        return replace(self.J.with_penalty(self._weights(trial.length), loss))


def _extended(line: _Line, best: _Trial, decrease: float) -> _Trial:
    """The lowest of some longer trials. Steps fall short while a classifier grows confident."""
    for _ in range(4):
        longer = line.trial(1.7 * best.length)
        gain = best.cost - longer.cost
        best = longer if gain > 0 else best
        if not gain > 0.1 * decrease:
            break
    return best


def _exact_search(J: Objective, point: Point, step: Array, decrease: float, longest: float) -> Move:
    """Find nearly the lowest point on the line from slopes, which are more accurate than J."""
    line = J.data.map(partial(_scores_and_change, point.theta, step))

    def slope_at(length: float) -> float:
        of_loss = line.reduce(partial(_loss_slope, J.loss, length))
        return of_loss + J.penalty.slope_along(point.theta, step, length)

    for overshoot in (0.1, 0.0):  # a little past the minimum, the slope may be mild and J higher
        length = zero_of_slope(slope_at, decrease, overshoot, longest)
        new = J.at(J.penalty.clip(point.theta + length * step))
        if new.cost <= point.cost + cost_noise(J, point):
            return Move(new, length)
    return Move(point, 0.0)


def zero_of_slope(
    slope_at: Callable[[float], float],
    decrease: float,
    overshoot: float = 0.1,
    longest: float = 1e40,
) -> float:
    """The length at which a convex function levels off, by bisection on its slope.

    The slope starts at minus ``decrease``. It may end at up to ``overshoot`` times that, uphill.
    """
    low, high, length = 0.0, np.inf, 1.0
    while decrease > 0 and low < min(high * (1 - 1e-15), longest) and high > 1e-40:
        slope = slope_at(length)
        # A very short step counts only once it has passed the minimum, lest we stop before a cliff.
        if -0.1 * decrease <= slope <= overshoot * decrease and (length >= 0.3 or slope > 0):
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        # Grow fourfold until the zero is bracketed, shrink sixteenfold until downhill, else bisect.
        length = 4 * low if high == np.inf else (low + high) / 2 if low else high / 16
    return low


def _scores_and_change(theta: Array, step: Array, rows: Rows) -> Rows:
    """The scores beside their change, which is all that the loss needs along a line."""
    Z, U = np.hsplit(rows.score_changes(np.vstack([theta, step])), 2)
    return Rows(Dense(np.hstack([rows.plus_offset(Z), U])), rows.y, rows.weight)


def _loss_slope(loss: Loss, length: float, rows: Rows) -> float:
    Z, U = np.hsplit(rows.X.array, 2)
    return float((rows.weight @ (loss.derivative(Z + length * U, rows.y) * U)).sum())


def towards_zero(J: Objective, point: Point) -> Point:
    """A point nearer to zero weights, if that is clearly lower.

    Far out, a classifier's rows are saturated, and the Hessian has no curvature to steer by.
    """
    if J.is_least_squares or predicted_decrease(J, point, -point.theta) <= 1e-3 * point.cost:
        return point
    return line_search(J, point, -point.theta).point
