"""How far to go along a direction."""

from functools import partial

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows
from ..objective.cost import Objective, Point


def promised_fall(J: Objective, point: Point, step: Array) -> float:
    """How much J would fall over the step, if its smooth part were linear."""
    fall, penalty = -float(np.einsum("kj,kj", point.gradient, step)), J.penalty
    if penalty.smooth:
        return fall
    return fall - float((penalty.l1 * (np.abs(point.theta + step) - np.abs(point.theta))).sum())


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


def extend(J: Objective, point: Point, new: Point) -> Point:
    """Double a step while J still falls steeply at its end.

    A classifier's curvature fades as it grows confident, so early Newton steps fall well short.
    """
    if J.loss.quadratic or J.may_be_separable or not J.penalty.smooth:
        return new
    step = new.theta - point.theta
    slope = np.vdot(point.gradient, step)
    for length in (2.0, 4.0, 8.0):
        if np.vdot(new.gradient, step) >= 0.15 * slope / length * 2:
            break
        further = J.at(point.theta + length * step)
        if not further.cost < new.cost:
            break
        new = further
    return new


def leave_saturation(J: Objective, point: Point) -> Point:
    """Far out, a classifier has no curvature to steer by. The way back is towards 0."""
    if J.loss.quadratic or promised_fall(J, point, -point.theta) <= 1e-3 * point.cost:
        return point
    return backtrack(J, point, -point.theta) or point


def _largest_scores(theta: Array, step: Array, rows: Rows) -> Array:
    present = rows.weight[:, None] > 0
    both = rows.scores(theta), rows.X.times(step)
    return np.array([np.abs(Z).max(initial=0.0, where=present) for Z in both])


def overreach(J: Objective, point: Point, step: Array) -> float:
    """How many times too far a classifier's step moves some score. Up to 1 is within reason."""
    if J.loss.quadratic or np.abs(step).max() <= 20:
        return 0.0
    score, move = J.data.reduce(partial(_largest_scores, point.theta, step), np.maximum)
    return float(move / (100 + 3 * score))
