"""How far to go along a direction."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._typing import Array
from ..losses import Loss
from ..matrices.dense import Dense
from ..matrices.rows import Rows
from ..objective.cost import Objective, Point, inner


def promised_fall(J: Objective, point: Point, step: Array) -> float:
    """How much J would fall over the step, if its smooth part were linear."""
    fall = -inner(point.gradient, step)
    return fall if J.penalty.smooth else fall - J.penalty.kinked_rise(point.theta, step)


def backtrack(J: Objective, point: Point, step: Array) -> Point | None:
    """Shorten the step until J falls by a share of what it promises (Armijo). None if never.

    A promise too small to show in J's rounding is taken on trust: gradients see further.
    """
    promise, noise = promised_fall(J, point, step), J.cost_noise(point)
    # J is never below 0, so a step that promises many times J is far too long.
    length = 1.0 if promise <= 10 * point.cost + noise else 10 * point.cost / promise
    while promise >= -noise:
        trial = J.at(J.penalty.clip(point.theta + length * step))
        if trial.cost <= point.cost - 1e-4 * length * promise + noise * (promise <= 10 * noise):
            return trial
        if not length * promise > noise:
            break
        length *= 0.5 if length > 0.1 else 0.1
    return None


def where_level(
    slope_at: Callable[[float], float],
    promise: float,
    overshoot: float = 0.1,
    longest: float = 1e40,
) -> float:
    """The length at which a convex function levels off, by bisection on its slope.

    That starts at minus ``promise``, and may end at an ``overshoot`` times as much uphill.
    """
    low, high, length = 0.0, np.inf, 1.0
    while promise > 0 and low < min(high * (1 - 1e-15), longest) and high > 1e-40:
        slope = slope_at(length)
        if -0.1 * promise <= slope <= overshoot * promise and (length >= 0.3 or slope > 0):
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        length = 4 * low if high == np.inf else (low + high) / 2 if low else high / 16
    return low


def lowest_along(J: Objective, point: Point, step: Array, longest: float) -> tuple[Point, float]:
    """The lowest point on the step's line, and the length to it. Slopes see further than J."""
    line, promise = J.data.map(partial(_line, point.theta, step)), promised_fall(J, point, step)

    def slope_at(length: float) -> float:
        of_loss = line.reduce(partial(_loss_slope, J.loss, length))
        return of_loss + J.penalty.slope_along(point.theta, step, length)

    for overshoot in (0.1, 0.0):  # up a wall the slope may be mild, and J higher
        length = where_level(slope_at, promise, overshoot, longest)
        new = J.at(J.penalty.clip(point.theta + length * step))
        if new.cost <= point.cost + J.cost_noise(point):
            break
    return new, length


def _line(theta: Array, step: Array, rows: Rows) -> Rows:
    """The scores beside their change, which is all that the loss needs along a line."""
    return Rows(Dense(rows.scores(np.vstack([theta, step]))), rows.y, rows.weight)


def _loss_slope(loss: Loss, length: float, rows: Rows) -> float:
    Z, U = np.hsplit(rows.X.array, 2)
    return float((rows.weight @ (loss.derivative(Z + length * U, rows.y) * U)).sum())
