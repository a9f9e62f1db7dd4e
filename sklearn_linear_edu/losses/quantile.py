"""The quantile, or pinball, loss."""

from functools import partial

import numpy as np
from sklearn.metrics import d2_pinball_score

from .._typing import Array, Metric
from .base import Loss
from .facts import LinearPieces
from .families import OfResidual, require_between


class Quantile(OfResidual):
    """With r = z - y: loss = max(-q r, (1 - q) r). A fraction q of y lies below the best z.

    Parameters
    ----------
    quantile : float in (0, 1), default=0.5
        q. The default fits the median, by half the absolute error.

    Examples
    --------
    >>> Quantile(0.75).value(np.array([-1.0, 1.0]), np.zeros(2))
    array([0.75, 0.25])
    """

    def __init__(self, quantile: float = 0.5) -> None:
        self.quantile = quantile

    def value(self, z: Array, y: Array) -> Array:
        r = z - y
        return np.maximum(-self.quantile * r, (1 - self.quantile) * r)

    def derivative(self, z: Array, y: Array) -> Array:
        return (1 - self.quantile) * (z > y) - self.quantile * (z < y)

    def curvature(self, z: Array, y: Array) -> Array:
        return np.zeros_like(z)

    def check_targets(self, y: Array) -> None:
        require_between(self, "quantile", 0, 1)

    def score_metric(self) -> Metric:
        # R2 rewards predicting the mean, so it would prefer a model that misses the quantile. This
        # is the fraction of the pinball loss explained (Koenker and Machado, 1999).
        return partial(d2_pinball_score, alpha=self.quantile)

    # Shortcuts

    largest_slope = 1.0

    def has_corner(self, y: Array) -> bool:
        return True

    def linear_pieces(self, y: Array) -> LinearPieces:
        low = np.full(y.shape, -self.quantile, float)
        return LinearPieces(corner=y, low=low, high=low + 1)

    def smoothed(self, width: float) -> Loss:
        return SmoothedQuantile(self.quantile, width)

    def rounding(self, error: float) -> float:
        return error


class SmoothedQuantile(OfResidual):
    """The quantile loss with its corner replaced by a parabola of curvature 1 / width."""

    def __init__(self, quantile: float, width: float) -> None:
        self.quantile, self.width = quantile, width
        self.curvature_bounds = 0.0, 1 / width

    def value(self, z: Array, y: Array) -> Array:
        slope = self.derivative(z, y)
        return slope * (z - y - self.width * slope / 2)

    def derivative(self, z: Array, y: Array) -> Array:
        return np.clip((z - y) / self.width, -self.quantile, 1 - self.quantile)

    def curvature(self, z: Array, y: Array) -> Array:
        return (self.derivative(z, y) == (z - y) / self.width) / self.width

    def rounding(self, error: float) -> float:
        return min(error, error * error / self.width)
