"""How far to go along a direction."""

from .._typing import Array
from ..objective.cost import Objective, Point


def promised_fall(J: Objective, point: Point, step: Array) -> float:
    """How much J would fall over the step, if its smooth part were linear."""
    l1_rise = J.penalty.l1_value(point.theta + step) - J.penalty.l1_value(point.theta)
    return -float((point.gradient * step).sum()) - l1_rise


def backtrack(J: Objective, point: Point, step: Array) -> Point | None:
    """Shorten the step until J falls by a share of what it promises (Armijo). None if it never does.

    A promise too small to show in J's rounding is taken on trust: gradients see further.
    """
    promise, noise, length = promised_fall(J, point, step), J.cost_noise(point), 1.0
    while promise >= -noise and length > 1e-30:
        trial = J.at(J.penalty.clip(point.theta + length * step))
        if trial.cost <= point.cost - 1e-4 * length * promise + noise * (promise <= 10 * noise):
            return trial
        if length * promise <= noise:
            break
        length *= 0.5 if length > 0.1 else 0.1
    return None
