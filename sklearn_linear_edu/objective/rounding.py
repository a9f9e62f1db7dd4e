"""Estimates of the rounding errors in J and its gradient, below which no progress can be seen."""

from math import sqrt

from ..linalg.factor import EPS
from .cost import Objective
from .point import Point


def gradient_noise(J: Objective, point: Point) -> float:
    """The rounding error in the gradient along a column whose standard deviation is 1."""
    return 8 * EPS * sqrt(J.baseline.steepness * point.cost + J.baseline.slope**2)


def null_direction_noise(J: Objective, point: Point) -> float:
    """The gradient's rounding error along a nearly null direction of the design.

    It is smaller than ``gradient_noise``, because the residuals' own errors cancel there.
    """
    return EPS * sqrt(J.baseline.steepness * point.cost)


def score_noise(J: Objective, point: Point) -> float:
    """The rounding error in a score. It grows with the weights, whose terms may cancel."""
    return 0.0 if J.coordinates is None else EPS * point.size


def cost_noise(J: Objective, point: Point) -> float:
    """The rounding error in J: that of the sum itself, and that which the scores pass on."""
    error, of_the_sum = score_noise(J, point), 8 * EPS * (point.cost + J.baseline.floor_size)
    return of_the_sum + error * null_direction_noise(J, point) / EPS + J.loss.rounding(error)
