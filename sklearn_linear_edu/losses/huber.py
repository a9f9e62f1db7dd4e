"""Huber's loss."""

from typing import Any

import numpy as np

from .._typing import Array
from .constants import WithConstant
from .facts import LinearPieces
from .families import OfResidual
from .robust_scale import DeltaEstimator


class Huber(WithConstant, OfResidual):
    """With r = z - y: r^2 / 2 up to |r| = delta, and then delta |r| - delta^2 / 2.

    No row's derivative is larger than delta, so outliers in y move the fit little (Huber, 1964).

    Parameters
    ----------
    delta : float or "auto", default="auto"
        Where the parabola gives way to a line, in the units of y. With "auto", a regressor sets it
        to 1.345 times a robust standard deviation of the residuals, for each target, and the
        fitted model has the number in ``loss_.delta``. Where there are no residuals to measure,
        in a classifier or outside a fit, "auto" means 1.

    Examples
    --------
    >>> Huber(delta=1.0).derivative(np.array([0.5, 100.0]), np.zeros(2))
    array([0.5, 1. ])
    """

    constant_name, constant_estimator = "delta", DeltaEstimator

    def __init__(self, delta: Any = "auto") -> None:
        self.delta = delta

    def value(self, z: Array, y: Array) -> Array:
        # With m = min(|r|, delta), both pieces of the loss are m (|r| - m / 2).
        size = np.abs(z - y)
        m = np.minimum(size, self.constant)
        return m * (size - m / 2)

    def derivative(self, z: Array, y: Array) -> Array:
        return np.minimum(np.maximum(z - y, -self.constant), self.constant)

    def curvature(self, z: Array, y: Array) -> Array:
        return 1.0 * (np.abs(z - y) <= self.constant)

    # Shortcuts

    curvature_bounds = 0.0, 1.0

    def linear_pieces(self, y: Array) -> LinearPieces:
        delta = np.full(y.shape, self.constant, float)
        return LinearPieces(corner=y, low=-delta, high=delta, width=1.0)
