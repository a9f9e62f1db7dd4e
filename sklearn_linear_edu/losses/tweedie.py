"""The Tweedie loss."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import gammainc, gammaln

from .._arguments import number
from .._typing import Array
from .facts import Likelihood
from .families import LogLink, log_or_zero, require, with_error_in_mean
from .gamma import Gamma
from .poisson import Poisson

POWER = number(lambda p: 1 <= p <= 2, "a number from 1 to 2, outside which the loss is not convex")
#: A series is summed over this many terms to each side of its largest one.
TERMS_TO_EACH_SIDE = 30


class Tweedie(LogLink):
    """With mu = e^z: loss = mu^(2-p) / (2-p) + y mu^(1-p) / (p-1), less its least value.

    It is for amounts that are often exactly 0, such as the total that a policy claims in a year.
    Such a y is modelled as a Poisson number of gamma amounts, and its variance is proportional to
    mu^p (Jorgensen, 1987).

    Parameters
    ----------
    power : float from 1 to 2, default=1.5
        p. At 1 this is the Poisson loss, and at 2 the gamma loss.

    Examples
    --------
    >>> Tweedie(power=1.5).value(np.zeros(3), np.array([0.0, 1.0, 4.0]))
    array([2., 0., 2.])
    """

    def __init__(self, power: float = 1.5) -> None:
        self.power = power

    def value(self, z: Array, y: Array) -> Array:
        # With r = z - log y and f(a) = (e^(a r) - 1) / a, the loss is y^(2-p) (f(2-p) - f(1-p)).
        # This form keeps its digits near r = 0, and near p = 1 and p = 2.
        p, log_y = self.power, log_or_zero(y)
        r = np.where(y > 0, z - log_y, 0.0)  # where y is 0, r is unused and must not overflow
        rising, falling = (np.expm1(a * r) / a if a else r for a in (2 - p, 1 - p))
        at_zero = np.exp((2 - p) * z) / (2 - p) if p < 2 else np.inf
        return np.where(y > 0, np.exp((2 - p) * log_y) * (rising - falling), at_zero)

    def derivative(self, z: Array, y: Array) -> Array:
        of_mean, of_target = self._powers(z, y)
        return of_mean - of_target

    def curvature(self, z: Array, y: Array) -> Array:
        of_mean, of_target = self._powers(z, y)
        return (2 - self.power) * of_mean + (self.power - 1) * of_target

    def _powers(self, z: Array, y: Array) -> tuple[Array, Array]:
        """Return mu^(2-p) and y mu^(1-p). The second is 0 where y is, however small mu may be."""
        return np.exp((2 - self.power) * z), y * np.exp((1 - self.power) * z * (y > 0))

    def check_targets(self, y: Array) -> None:
        POWER.check(f"{type(self).__name__}'s power", self.power)
        if self.power == 2:
            require(self, y, ~(y <= 0), "above 0 at power=2", "A power below 2 allows zeros.")
        require(self, y, ~(y < 0), "of 0 or more")

    # Shortcuts

    @property
    def variance_power(self) -> float:  # type: ignore[override]
        return self.power

    @property
    def likelihood(self) -> Likelihood:  # type: ignore[override]
        if self.power in (1, 2):
            return Poisson.likelihood if self.power == 1 else Gamma.likelihood
        normalizer, quantile = partial(_log_normalizer, self.power), partial(_quantile, self.power)
        return Likelihood(normalizer, exponential="rate", has_dispersion=True, quantile=quantile)

    def all_terms(self, z: Array, y: Array) -> tuple[Array, Array, Array]:
        p, (of_mean, of_target) = self.power, self._powers(z, y)
        return self.value(z, y), of_mean - of_target, (2 - p) * of_mean + (p - 1) * of_target


# The distribution. y is the sum of j gamma amounts of the shape a = (2 - p) / (p - 1), where j is a
# Poisson count with the mean m = precision mu^(2-p) / (2 - p). Each amount has the mean mu / m.


def _log_normalizer(p: float, y: Array, precision: Array) -> Array:
    """Return minus the log of the density at y when mu = y, which is 0 at y = 0.

    density = sum_j P(j) (a m)^(a j) e^(-a m) / (y Gamma(a j))        (Dunn and Smyth, 2005)
    """
    a, amount = (2 - p) / (p - 1), np.where(y > 0, y, 1.0)
    m = precision * amount ** (2 - p) / (2 - p)
    log_sum = np.full(m.shape, -np.inf)
    for j, log_probability in _counts(m, np.sqrt(m / (1 + a))):
        log_sum = np.logaddexp(log_sum, log_probability + a * j * np.log(a * m) - gammaln(a * j))
    return np.where(y > 0, a * m + np.log(amount) - log_sum, 0.0)


def _quantile(p: float, level: float, mu: Array, precision: Array, variance: Array) -> Array:
    """Find the y with P(Y <= y) = level, by bisection on the logarithm of y / mu."""
    # y / mu has the variance mu^(p-2) / precision, which equals 1 / ((2 - p) m).
    relative_variance = with_error_in_mean(mu ** (p - 2) / precision, variance)
    a, m = (2 - p) / (p - 1), 1 / ((2 - p) * relative_variance)
    low, high = np.full(m.shape, -30.0), np.log(1 / (1 - level)) + 0 * m  # by Markov's inequality
    for _ in range(30):
        middle, below = (low + high) / 2, np.exp(-m)  # that is P(j = 0)
        for j, log_probability in _counts(m, np.sqrt(m)):
            below += np.exp(log_probability) * gammainc(a * j, a * m * np.exp(middle))
        low, high = np.where(below < level, [middle, high], [low, middle])
    return np.where(np.exp(-m) >= level, 0.0, mu * np.exp(high))


def _counts(m: Array, deviation: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the j >= 1 and log P(j) for a sum whose terms form a bell around j = m.

    If the bell is wide, we take only every ``stride``-th term, and multiply it by the stride.
    """
    stride = np.maximum(np.floor(deviation / 2), 1)
    first = np.maximum(np.round(m) - TERMS_TO_EACH_SIDE * stride, 1)
    for i in range(2 * TERMS_TO_EACH_SIDE + 1):
        j = first + i * stride
        yield j, j * np.log(m) - m - gammaln(j + 1) + np.log(stride)
