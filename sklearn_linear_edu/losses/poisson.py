"""The Poisson loss."""

import numpy as np
from scipy.special import gammaln, xlogy

from .._typing import Array
from .facts import Likelihood
from .families import LogLink, are_counts, count_quantile, log_or_zero, require


def _log_normalizer(y: Array, exposure: Array) -> Array:
    # The loss of a rate, times its exposure, is the loss of the count k. P(k) = e^-mu mu^k / k!
    k = exposure * y
    return np.where(are_counts(k), gammaln(k + 1) - xlogy(k, k) + k, np.nan)


def _quantile(level: float, mu: Array, exposure: Array, variance: Array) -> Array:
    # A Poisson count whose mean is uncertain, with a gamma distribution, is negative binomial.
    return count_quantile(level, exposure * mu, variance) / exposure


class Poisson(LogLink):
    """loss = e^z - y z, plus the constant that makes its least value 0. For counts and rates.

    The prediction is e^z, so each unit of a feature multiplies it by e^w.

    Examples
    --------
    >>> Poisson().derivative(np.zeros(2), np.array([1.0, 4.0]))
    array([ 0., -3.])
    """

    def value(self, z: Array, y: Array) -> Array:
        # e^z - y z + (y log y - y). With r = z - log y, that is y (e^r - 1 - r): nothing cancels.
        r = z - log_or_zero(y)
        return np.where(y > 0, y * (np.expm1(r) - r), np.exp(z))

    def derivative(self, z: Array, y: Array) -> Array:
        return np.exp(z) - y

    def curvature(self, z: Array, y: Array) -> Array:
        return np.exp(z)

    def check_targets(self, y: Array) -> None:
        require(self, y, ~(y < 0), "of 0 or more")

    # Shortcuts

    likelihood = Likelihood(_log_normalizer, exponential="rate", quantile=_quantile)

    def all_terms(self, z: Array, y: Array) -> tuple[Array, Array, Array]:
        rate = np.exp(z)
        return self.value(z, y), rate - y, rate
