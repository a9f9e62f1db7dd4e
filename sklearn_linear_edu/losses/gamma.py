"""The gamma loss."""

import numpy as np
from scipy.special import gammaincinv, gammaln

from .._typing import Array
from .facts import Likelihood
from .families import LogLink, require, with_error_in_mean


def _log_normalizer(y: Array, shape: Array) -> Array:
    # The gamma density with mean mu and shape k is (k y / mu)^k e^(-k y / mu) / (y Gamma(k)).
    return gammaln(shape) - shape * np.log(shape) + shape + np.log(y)


def _quantile(level: float, mu: Array, shape: Array, variance: Array) -> Array:
    shape = 1 / with_error_in_mean(1 / shape, variance)  # y / mu has the variance 1 / shape
    return mu * gammaincinv(shape, level) / shape


class Gamma(LogLink):
    """loss = z + y e^-z, plus the constant that makes its least value 0. For amounts above 0.

    The prediction is mu = e^z. The variance is taken to be proportional to mu^2, so the errors are
    relative ones: predicting 200 for 100 costs as much as predicting 2 for 1. That suits prices,
    durations and the sizes of claims.

    Examples
    --------
    >>> Gamma().derivative(np.zeros(2), np.array([1.0, 4.0]))
    array([ 0., -3.])
    """

    def value(self, z: Array, y: Array) -> Array:
        # z + y e^-z - (log y + 1). With r = z - log y, that is r + e^-r - 1: nothing cancels.
        r = z - np.log(y)
        return r + np.expm1(-r)

    def derivative(self, z: Array, y: Array) -> Array:
        # 1 - y / mu
        return 1 - y * np.exp(-z)

    def curvature(self, z: Array, y: Array) -> Array:
        return y * np.exp(-z)

    def check_targets(self, y: Array) -> None:
        require(self, y, ~(y <= 0), "above 0", 'For amounts that can be 0, use "tweedie".')

    # Shortcuts

    variance_power = 2.0
    likelihood = Likelihood(
        _log_normalizer, exponential="rate", has_dispersion=True, quantile=_quantile
    )

    def all_terms(self, z: Array, y: Array) -> tuple[Array, Array, Array]:
        ratio = y * np.exp(-z)
        return self.value(z, y), 1 - ratio, ratio
