"""Estimates of the rounding errors in J and its gradient, below which no progress can be seen.

A sum's rounding error is about EPS times the size of its terms. The gradient's terms are the rows'
derivatives loss', whose size we estimate without a pass over the data. Three numbers from the model
without features (``J.baseline``), whose cost is J0, serve for that:

- ``slope`` is the root mean square of loss' in that model.
- ``steepness`` is slope^2 / J0 = mean(loss'^2) / J0. We assume that this ratio holds elsewhere too,
  so that loss' has the size sqrt(steepness * J). For the loss r^2 / 2 that is exact, with ratio 2.
- ``floor_size`` is the mean absolute value of the rows' least losses. They are taken off J, but
  their rounding errors stay in it.

The factors of 8 are empirical margins.
"""

from math import sqrt

from ..linalg.factor import EPS
from .cost import Objective
from .point import Point

#: Ignoring a slope hides a decrease of slope^2 / curvature. Outside least squares, the rows that
#: decide a direction may have far less curvature than the average, so we ignore only this fraction
#: of the estimated error. It is empirical.
UNEVEN_CURVATURE_FRACTION = 0.25


def gradient_noise(J: Objective, point: Point) -> float:
    """The rounding error in the gradient along a column whose standard deviation is 1.

    Each loss' is a difference, such as prediction - y, whose error does not vanish with it. The
    term slope^2 keeps the estimate at the size of what was subtracted, even in a perfect fit.
    """
    return 8 * EPS * sqrt(J.baseline.steepness * point.cost + J.baseline.slope**2)


def null_direction_noise(J: Objective, point: Point) -> float:
    """The gradient's rounding error along a nearly null direction of the design.

    It is smaller than ``gradient_noise``, because the residuals' own errors cancel there.
    """
    fraction = 1.0 if J.is_least_squares else UNEVEN_CURVATURE_FRACTION
    return fraction * EPS * sqrt(J.baseline.steepness * point.cost)


def slope_from_rounded_columns(J: Objective, point: Point) -> float:
    """Estimate the slope that rounding X creates along a null direction, where J should be flat.

    Let noise be the largest rounding error of a standardised column, and P the number of columns.
    All their errors may add up, so the estimate is noise * sqrt(P) * rms(loss').
    """
    noise = 0.0 if J.coordinates is None else J.coordinates.noise.max()
    return noise * sqrt(J.shape[1] * J.baseline.steepness * point.cost)


def score_noise(J: Objective, point: Point) -> float:
    """The rounding error in a score. It grows with the weights, whose terms may cancel."""
    return 0.0 if J.coordinates is None else EPS * point.size


def cost_noise(J: Objective, point: Point) -> float:
    """The rounding error in J: that of the sum itself, and that which the scores pass on."""
    error, of_the_sum = score_noise(J, point), 8 * EPS * (point.cost + J.baseline.floor_size)
    # A score's error changes the loss by error * loss', and by ``rounding`` to second order.
    return of_the_sum + error * sqrt(J.baseline.steepness * point.cost) + J.loss.rounding(error)
