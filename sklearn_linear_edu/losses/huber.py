"""Huber's loss."""

import numpy as np

from .._typing import Array
from .families import OfResidual, require_between


class Huber(OfResidual):
    """With r = z - y: r^2 / 2 up to |r| = delta, and then delta |r| - delta^2 / 2.

    No row pulls harder than delta, so outliers in y move the fit little (Huber, 1964).

    Parameters
    ----------
    delta : float, default=1.0
        Where the parabola gives way to a line, in the units of y.

    Examples
    --------
    >>> Huber().derivative(np.array([0.5, 100.0]), np.zeros(2))
    array([0.5, 1. ])
    """

    def __init__(self, delta: float = 1.0) -> None:
        self.delta = delta

    def value(self, z: Array, y: Array) -> Array:
        m = np.minimum(np.abs(z - y), self.delta)
        return m * (np.abs(z - y) - m / 2)

    def derivative(self, z: Array, y: Array) -> Array:
        return np.clip(z - y, -self.delta, self.delta)

    def curvature(self, z: Array, y: Array) -> Array:
        return 1.0 * (np.abs(z - y) <= self.delta)

    def check_targets(self, y: Array) -> None:
        require_between(self, "delta", 0, np.inf)

    # Shortcuts

    curvature_bounds = 0.0, 1.0
