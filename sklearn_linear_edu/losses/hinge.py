"""The hinge loss."""

import numpy as np

from .._typing import Array
from .base import Loss
from .facts import LinearPieces
from .families import OfMargin


class Hinge(OfMargin):
    """With s = 2 y - 1: loss = max(0, 1 - s z). With an L2 penalty, the support vector machine.

    Examples
    --------
    >>> Hinge().value(np.array([-1.0, 0.5, 2.0]), np.ones(3))
    array([2. , 0.5, 0. ])
    """

    def value(self, z: Array, y: Array) -> Array:
        s = 2 * y - 1
        return np.maximum(0, 1 - s * z)

    def derivative(self, z: Array, y: Array) -> Array:
        s = 2 * y - 1
        return -s * (s * z < 1)

    def curvature(self, z: Array, y: Array) -> Array:
        return np.zeros_like(z)

    # Shortcuts

    largest_slope = 1.0

    def has_corner(self, y: Array) -> bool:
        return True

    def linear_pieces(self, y: Array) -> LinearPieces:
        return LinearPieces(corner=2 * y - 1, low=-y, high=1 - y)

    def smoothed(self, width: float) -> Loss:
        return SmoothedHinge(width)

    def rounding(self, error: float) -> float:
        return error


class SmoothedHinge(OfMargin):
    """The hinge loss with its corner replaced by a parabola of curvature 1 / width."""

    def __init__(self, width: float) -> None:
        self.width = width
        self.curvature_bounds = 0.0, 1 / width

    def value(self, z: Array, y: Array) -> Array:
        # With m = 1 - s z, the loss is 0 for m < 0, m^2 / (2 width) up to m = width, and then m -
        # width / 2. One formula covers all three cases.
        shortfall = 1 - (2 * y - 1) * z
        slope = np.clip(shortfall / self.width, 0.0, 1.0)
        return slope * (shortfall - self.width * slope / 2)

    def derivative(self, z: Array, y: Array) -> Array:
        s = 2 * y - 1
        return -s * np.clip((1 - s * z) / self.width, 0.0, 1.0)

    def curvature(self, z: Array, y: Array) -> Array:
        shortfall = 1 - (2 * y - 1) * z
        return ((shortfall >= 0) & (shortfall <= self.width)) / self.width

    def rounding(self, error: float) -> float:
        return min(error, error * error / self.width)
