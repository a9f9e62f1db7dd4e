"""Give a loss some curvature, so that Newton's step stays bounded far from the minimum."""

import numpy as np

from .._typing import Array
from .base import Loss


class CurvatureFloor(Loss):
    """A loss with the same value and derivative, but with a lower bound on its curvature.

    Take the parabola that has the loss's value and slope at z, and the same least value. If the
    loss at z is ``height`` above that least value, the parabola's curvature is slope^2 / (2
    height). Using this curvature in full gives a step of iteratively reweighted least squares,
    which is safe but slow. So each row gets at least a ``fraction`` of it, and
    ``optimizers/safeguards.py`` lowers the fraction as the steps succeed.
    """

    strictly_convex = False

    def __init__(self, loss: Loss, fraction: float) -> None:
        self.loss = loss
        self.fraction = fraction

    def value(self, z: Array, y: Array) -> Array:
        return self.loss.value(z, y)

    def derivative(self, z: Array, y: Array) -> Array:
        return self.loss.derivative(z, y)

    def for_outputs(self, outputs: Array) -> Loss:
        return CurvatureFloor(self.loss.for_outputs(outputs), self.fraction)

    def curvature(self, z: Array, y: Array) -> Array:
        value, least = self.loss.value(z, y), self.loss.least(y)
        height = np.maximum(value - least, 1e-12 * np.abs(least)) + 1e-300
        parabola = self.derivative(z, y) ** 2 / (2 * height)
        parabola = np.where(value > least, parabola, 0.0)
        # max(loss''(z), fraction * slope^2 / (2 height))
        return np.maximum(self.loss.curvature(z, y), self.fraction * parabola)
