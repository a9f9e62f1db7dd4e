"""The squared hinge loss."""

import numpy as np

from .._typing import Array
from .facts import LinearPieces
from .families import OfMargin


class SquaredHinge(OfMargin):
    """With s = 2 y - 1: loss = max(0, 1 - s z)^2. Unlike the hinge, it is smooth.

    Examples
    --------
    >>> SquaredHinge().value(np.array([-1.0, 0.5, 2.0]), np.ones(3))
    array([4.  , 0.25, 0.  ])
    """

    def value(self, z: Array, y: Array) -> Array:
        s = 2 * y - 1
        return np.maximum(0.0, 1 - s * z) ** 2

    def derivative(self, z: Array, y: Array) -> Array:
        s = 2 * y - 1
        return -2 * s * np.maximum(0.0, 1 - s * z)

    def curvature(self, z: Array, y: Array) -> Array:
        s = 2 * y - 1
        return 2.0 * (s * z <= 1)

    # Shortcuts

    curvature_bounds = 0.0, 2.0

    def linear_pieces(self, y: Array) -> LinearPieces:
        low, high = np.where(y == 1, -np.inf, 0.0), np.where(y == 1, 0.0, np.inf)
        return LinearPieces(corner=2 * y - 1, low=low, high=high, width=0.5)
