"""Least-angle regression, with the lasso modification."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..objective.cost import Objective
from ..objective.hessian import independent_parts
from ..objective.point import Point
from ..objective.products import hessian_times
from .base import Iterate, Optimizer, Steps
from .inner.exact import exact_step

TIE = 1e-9  # correlations this close, relatively, reach the bound together


class LARS(Optimizer):
    """Follow the lasso's solution from all zeros, as the L1 strength falls (Efron et al., 2004).

    The solution is linear between knots, where a weight joins or returns to zero. Each iteration
    goes to the next knot. For least squares only; it ignores starting weights.

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> model = Lasso(0.2, optimizer=LARS()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.7])
    """

    name = "lars"
    default_max_iter = 20_000
    exact = direct = True

    def obstacle(self, J: Objective) -> str | None:
        if not J.is_least_squares:
            return "needs the squared loss"
        return None if J.penalty.l1 is not None else "takes only L1 and L2 penalties"

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        # With no L1 term, the path of a plain lasso leads to the answer at strength 0.
        has_l1, features = (
            J.penalty.strength.any(),
            np.arange(J.shape[1]) < J.shape[1] - J.intercept,
        )
        path = J if has_l1 else replace(J, penalty=replace(J.penalty, strength=1.0 * features))
        for _, knot in knots(path, end=float(has_l1)):
            point = J.at(knot.theta)
            yield Iterate(point, remaining=np.inf)
        step = exact_step(J, point, (point.theta != 0) | ~J.penalty.nonsmooth)
        yield Iterate(J.at(point.theta + step))  # without the rounding gathered along the way


def knots(J: Objective, end: float) -> Iterator[tuple[float, Point]]:
    """Each knot, as the multiple of J's L1 term and the minimum there, down to ``end``."""
    l1, positive, zero = J.penalty.strength, J.penalty.positive, J.at(np.zeros(J.shape))
    point = J.at(exact_step(J, zero, np.broadcast_to(l1 == 0, J.shape)))
    pull = np.where(positive, -point.gradient, np.abs(point.gradient))
    level = start = float(np.max(pull[:, l1 > 0] / l1[l1 > 0], initial=end))
    yield level, point
    while level > end:
        # The active weights' correlations with the residual stay at the bound, level * l1.
        w, correlation = point.theta, -point.gradient
        tied = np.where(positive, correlation, np.abs(correlation)) >= level * l1 * (1 - TIE)
        sign = np.where(w != 0, np.sign(w), np.where(positive, 1.0, np.sign(correlation)))
        direction, drift = _direction(J, point, sign, tied | (w != 0) | ~J.penalty.nonsmooth)
        # As the level falls by t, w rises by t * direction and the correlations fall by t * drift.
        waiting = (w == 0) & J.penalty.nonsmooth & (direction == 0)
        to_top = _time(level * l1 - correlation, l1 - drift, waiting & ~(tied & (sign > 0)))
        to_bottom = _time(
            level * l1 + correlation, l1 + drift, waiting & ~positive & ~(tied & (sign < 0))
        )
        to_zero = _time(np.abs(w), -direction * sign, (w != 0) & J.penalty.nonsmooth)
        t = min(to_top.min(), to_bottom.min(), to_zero.min(), level - end)
        if level - t - end <= 1e-13 * start:
            t = level - end
        point = J.at(np.where(to_zero <= t * (1 + TIE), 0.0, w + t * direction))
        level = end if t == level - end else level - t
        yield level, point


def _time(distance: Array, speed: Array, among: Array) -> Array:
    """When each distance closes, or infinity."""
    closing = among & (speed > 0)
    return np.divide(
        np.maximum(distance, 0), speed, out=np.full(speed.shape, np.inf), where=closing
    )


def _direction(J: Objective, point: Point, sign: Array, tied: Array) -> tuple[Array, Array]:
    """The equiangular direction H^-1 (l1 sign), and H times it.

    Of several zeros tied at the bound, not all may join: one that joins must move with its sign,
    and one that stays must fall behind. Switching the first that fails settles it (Murty, 1974).
    """
    undecided = tied & (point.theta == 0) & J.penalty.nonsmooth
    active, slope = tied.copy(), J.penalty.strength * sign
    for _ in range(10 * int(undecided.sum()) + 1):
        direction = np.zeros(J.shape)
        for part, H in independent_parts(J, point, active):
            direction[part] = H.factor.solve(slope[part])
        drift = hessian_times(J, point, direction)
        overtakes = sign * drift < J.penalty.strength * (1 - TIE)
        fails = np.flatnonzero(undecided & np.where(active, direction * sign < 0, overtakes))
        if not len(fails):
            break
        active.flat[fails[0]] ^= True
    return direction, drift
