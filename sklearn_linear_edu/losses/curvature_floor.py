"""A loss as Newton's method should see it while the minimum is far off."""

import numpy as np

from .._typing import Array
from .base import Loss


class CurvatureFloor(Loss):
    """The same value and derivative, but some curvature where the loss is straight.

    A parabola with the loss's value and slope at z, and the same least value, has the curvature
    slope^2 / (2 height). With all of that, a step is one of reweighted least squares, which is safe
    and slow. So each row gets at least a ``share`` of it, which falls as the steps succeed.
    """

    strictly_convex = False

    def __init__(self, loss: Loss, share: float) -> None:
        self.loss = loss
        self.share = share

    def value(self, z: Array, y: Array) -> Array:
        return self.loss.value(z, y)

    def derivative(self, z: Array, y: Array) -> Array:
        return self.loss.derivative(z, y)

    def for_outputs(self, outputs: Array) -> Loss:
        return CurvatureFloor(self.loss.for_outputs(outputs), self.share)

    def curvature(self, z: Array, y: Array) -> Array:
        value, least = self.loss.value(z, y), self.loss.least(y)
        height = np.maximum(value - least, 1e-12 * np.abs(least)) + 1e-300
        parabola = self.derivative(z, y) ** 2 / (2 * height)
        parabola = np.where(value > least, parabola, 0.0)
        return np.maximum(self.loss.curvature(z, y), self.share * parabola)
