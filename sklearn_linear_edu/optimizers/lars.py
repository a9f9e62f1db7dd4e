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
        has_l1 = J.penalty.strength.any()
        features = np.arange(J.shape[1]) < J.shape[1] - J.intercept
        path = J if has_l1 else replace(J, penalty=replace(J.penalty, strength=1.0 * features))
        for _, knot in knots(path, end=float(has_l1)):
            point = J.at(knot.theta)
            yield Iterate(point, remaining=np.inf)
        step = exact_step(J, point, (point.theta != 0) | ~J.penalty.nonsmooth)
        # A last exact step removes the rounding error that has built up along the path.
        yield Iterate(J.at(point.theta + step))


def knots(J: Objective, end: float) -> Iterator[tuple[float, Point]]:
    """Yield each knot of the path as (level, minimum), until the level falls to ``end``.

    The level is the factor on J's L1 term. It starts where all penalised weights are 0.
    """
    l1, positive, zero = J.penalty.strength, J.penalty.positive, J.at(np.zeros(J.shape))
    point = J.at(exact_step(J, zero, np.broadcast_to(l1 == 0, J.shape)))
    initial = np.where(positive, -point.gradient, np.abs(point.gradient))
    level = start = float(np.max(initial[:, l1 > 0] / l1[l1 > 0], initial=end))
    yield level, point
    while level > end:
        # The active weights' correlations with the residual stay at the bound, level * l1.
        w, correlation = point.theta, -point.gradient
        at_bound = np.where(positive, correlation, np.abs(correlation)) >= level * l1 * (1 - TIE)
        sign = np.where(w != 0, np.sign(w), np.where(positive, 1.0, np.sign(correlation)))
        direction, drift = _direction(J, point, sign, at_bound | (w != 0) | ~J.penalty.nonsmooth)
        # As the level falls by t, w rises by t * direction and the correlations fall by t * drift.
        inactive = (w == 0) & J.penalty.nonsmooth & (direction == 0)
        # The next knot is where a correlation reaches +-level * l1, or a weight reaches 0.
        to_top = _time(level * l1 - correlation, l1 - drift, inactive & ~(at_bound & (sign > 0)))
        to_bottom = _time(
            level * l1 + correlation, l1 + drift, inactive & ~positive & ~(at_bound & (sign < 0))
        )
        to_zero = _time(np.abs(w), -direction * sign, (w != 0) & J.penalty.nonsmooth)
        t = min(to_top.min(), to_bottom.min(), to_zero.min(), level - end)
        if level - t - end <= 1e-13 * start:
            t = level - end
        point = J.at(np.where(to_zero <= t * (1 + TIE), 0.0, w + t * direction))
        level = end if t == level - end else level - t
        yield level, point


def _time(distance: Array, speed: Array, among: Array) -> Array:
    """Return distance / speed for the entries ``among`` that are closing in, and else infinity."""
    closing = among & (speed > 0)
    return np.divide(
        np.maximum(distance, 0), speed, out=np.full(speed.shape, np.inf), where=closing
    )


def _direction(J: Objective, point: Point, sign: Array, at_bound: Array) -> tuple[Array, Array]:
    """Return the equiangular direction H^-1 (l1 sign), and H times it.

    If several zero weights reach the bound together, not all may join the active set. One that
    joins must move in the direction of its sign, and the correlation of one that stays out must not
    cross the bound. We switch the first weight that breaks its rule until none does, which is the
    least-index rule of Murty (1974).
    """
    undecided = at_bound & (point.theta == 0) & J.penalty.nonsmooth
    active, slope = at_bound.copy(), J.penalty.strength * sign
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
