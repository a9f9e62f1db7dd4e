"""The Poisson loss."""

import numpy as np
from scipy.special import gammaln, xlogy

from .._typing import Array
from .facts import Likelihood
from .families import Canonical, require


class Poisson(Canonical):
    """loss = e^z - y z, plus the constant that makes its least value 0. For counts and rates.

    The prediction is e^z, so each unit of a feature multiplies it by e^w.

    Examples
    --------
    >>> Poisson().derivative(np.zeros(2), np.array([1.0, 4.0]))
    array([ 0., -3.])
    """

    def predict(self, z: Array) -> Array:
        return np.exp(z)

    def value(self, z: Array, y: Array) -> Array:
        # e^z - y z + (y log y - y). With r = z - log y, that is y (e^r - 1 - r): nothing cancels.
        r = z - np.log(np.where(y > 0, y, 1.0))
        return np.where(y > 0, y * (np.expm1(r) - r), np.exp(z))

    def derivative(self, z: Array, y: Array) -> Array:
        return np.exp(z) - y

    def curvature(self, z: Array, y: Array) -> Array:
        return np.exp(z)

    def check_targets(self, y: Array) -> None:
        require(self, y, ~(y < 0), "of 0 or more")

    # Shortcuts

    likelihood = Likelihood(exponential="rate", constant=lambda y: gammaln(y + 1) - xlogy(y, y) + y)

    def all_terms(self, z: Array, y: Array) -> tuple[Array, Array, Array]:
        rate = np.exp(z)
        return self.value(z, y), rate - y, rate

    def best_scores(self, y: Array) -> Array:
        return np.log(np.where(y > 0, y, 1e-14))

    def least(self, y: Array) -> Array:
        return np.zeros_like(y)

    def recession_direction(self, y: Array) -> Array:
        return -1.0 * (y == 0)
