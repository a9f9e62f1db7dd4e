"""The squared loss."""

import numpy as np

from .._typing import Array
from .facts import Baseline, Likelihood
from .families import OfResidual


def _log_normalizer(y: Array, precision: Array) -> Array:
    # The Gaussian density is sqrt(precision / (2 pi)) e^(-precision (y - z)^2 / 2).
    return np.log(2 * np.pi / precision) / 2 + 0 * y


class Squared(OfResidual):
    """loss = (y - z)^2 / 2, from a Gaussian likelihood. Its minimum is the mean.

    Examples
    --------
    >>> Squared().value(np.array([3.0]), np.array([1.0]))
    array([2.])
    """

    def value(self, z: Array, y: Array) -> Array:
        return (y - z) ** 2 / 2

    def derivative(self, z: Array, y: Array) -> Array:
        return z - y

    def curvature(self, z: Array, y: Array) -> Array:
        return np.ones_like(z)

    # Shortcuts

    curvature_bounds = 1.0, 1.0
    is_least_squares = strictly_convex = True
    likelihood = Likelihood(_log_normalizer, has_dispersion=True, has_noise=True)

    def baseline(self, y_mean: Array, y_variance: Array) -> Baseline:
        variance = sum(y_variance.tolist())
        squares = variance + float(y_mean @ y_mean)
        cost, size = (variance or squares) / 2, (squares / len(y_mean)) ** 0.5 or 1.0
        return Baseline(y_mean, cost, squares / 2, size, 1.0, slope=cost**0.5)

    def tangent_gap(self, z: Array, y: Array, u: Array, change: Array) -> float:
        return 0.5
