"""The negative binomial loss, and the estimate of its constant theta."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaln, digamma, expit, xlog1py

from .._typing import Array
from .constants import ConstantEstimator, Sample, WithConstant
from .facts import Likelihood
from .families import LogLink, are_counts, count_quantile, log_or_zero, require, with_error_in_mean

#: The least theta that is estimated, and the greatest as a multiple of the mean count. At the
#: greatest, the variance exceeds the Poisson's by a hundred millionth.
LEAST_THETA, MOST_THETA_PER_COUNT = 1e-8, 1e8
#: In a stream of small chunks, theta comes from about this many of the latest rows, and a chunk's
#: own estimate of 1 / theta counts up to this size.
ROWS_REMEMBERED, MOST_FROM_A_CHUNK = 1000, 30.0
#: e^r is safe from overflow up to this r.
LARGEST_EXPONENT = 600.0


class ThetaEstimator(ConstantEstimator):
    """The theta of greatest likelihood at given means, as in R's ``MASS::glm.nb``."""

    def __init__(self, at_zero: Sample, has_intercept: bool, is_penalized: bool) -> None:
        self.first = np.ones(at_zero.y.shape[1])

    def at(self, fit: Sample, present: Array) -> Array:
        targets = zip(np.exp(fit.z.T), fit.y.T, present, strict=True)
        return np.array([_likeliest(mu, y, fit.weight, guess) for mu, y, guess in targets])

    @staticmethod
    def sums(before: Array | float, chunk: Sample) -> Array:
        # The variance exceeds the mean by mu^2 / theta. So by the method of moments, each chunk
        # estimates 1 / theta. The first chunks meet poor weights, whose errors look like variance.
        # So we limit each estimate, and let the old ones fade.
        mu, n = np.exp(chunk.z), len(chunk.y)
        inverse = ((chunk.y - mu) ** 2 - chunk.y).sum(axis=0) / (mu**2).sum(axis=0)
        inverse = np.nan_to_num(inverse).clip(-MOST_FROM_A_CHUNK, MOST_FROM_A_CHUNK)
        return before * np.exp(-n / ROWS_REMEMBERED) + n * np.array([1 + 0 * inverse, inverse])

    @staticmethod
    def from_sums(sums: Array) -> Array:
        n_rows, inverses = sums
        return n_rows / np.maximum(inverses, n_rows / MOST_THETA_PER_COUNT)


def _likeliest(mu: Array, y: Array, weight: Array, guess: float) -> float:
    """Find the theta at which the derivative of the log-likelihood is 0."""
    counts, places = np.unique(y, return_inverse=True)
    weight_of_count = np.bincount(places, weight)

    def slope(log_theta: float) -> float:
        # Each row adds digamma(y + theta) - digamma(theta) - log(1 + mu / theta) - t. We regroup
        # that into differences which keep their digits when theta is large.
        theta = np.exp(log_theta)
        t = (y - mu) / (mu + theta)
        of_counts = _digamma_minus_log(counts + theta) - _digamma_minus_log(np.array(theta))
        return weight_of_count @ of_counts + weight @ (np.log1p(t.clip(-1 + 1e-16)) - t)

    most = MOST_THETA_PER_COUNT * max(np.average(y, weights=weight), 1.0)
    return float(np.exp(_peak(slope, np.log(guess), np.log(LEAST_THETA), np.log(most))))


def _peak(slope: Callable[[float], float], x: float, least: float, most: float) -> float:
    """Go uphill from x to where the slope is 0, or to the end of the range if it never is."""
    a = b = float(np.clip(x, least, most))
    at_a = at_b = slope(a)
    step = 0.1 * np.sign(at_a)
    while at_a * at_b > 0:  # ever longer steps, until the slope has changed its sign
        if b == (most if step > 0 else least):
            return b
        a, at_a, b, step = b, at_b, float(np.clip(b + step, least, most)), 3 * step
        at_b = slope(b)
    # The method of false position (Illinois variant) tries the zero of the line through both ends.
    # If it keeps an end again, we halve the slope there, so the bracket shrinks from both sides.
    while at_b and abs(b - a) > 1e-9:
        x = b - at_b * (b - a) / (at_b - at_a)
        at_x = slope(x)
        a, at_a = (b, at_b) if at_x * at_b < 0 else (a, at_a / 2)
        b, at_b = x, at_x
    return b


def _digamma_minus_log(x: Array) -> Array:
    """digamma(x) - log x. For a large x the two nearly cancel, so we use the asymptotic series."""
    return np.where(x < 1e3, digamma(x) - np.log(x), -1 / (2 * x) - 1 / (12 * x**2))


class NegativeBinomial(WithConstant, LogLink):
    """With mu = e^z: loss = (y + theta) log(mu + theta) - y z, less its least value.

    It is for counts that vary more than a Poisson count does (overdispersion). Their variance is
    mu + mu^2 / theta, so a small theta means much overdispersion, and a huge one none.

    Parameters
    ----------
    theta : float or "auto", default="auto"
        With "auto", a regressor estimates it by maximum likelihood, for each target, and the fitted
        model has the number in ``loss_.theta``. Outside a regressor's fit, "auto" means 1.
        statsmodels' ``alpha`` is 1 / theta.

    Examples
    --------
    >>> NegativeBinomial(theta=1.0).derivative(np.zeros(2), np.array([1.0, 4.0]))
    array([ 0. , -1.5])
    """

    constant_name, constant_estimator = "theta", ThetaEstimator

    def __init__(self, theta: Any = "auto") -> None:
        self.theta = theta

    def value(self, z: Array, y: Array) -> Array:
        # With r = z - log y and p = y / (y + theta), the loss is (y + theta) f(p, r), where
        # f(p, r) = log(1 + p (e^r - 1)) - p r. That equals f(1 - p, -r), and we take the form with
        # the smaller p, in which less cancels.
        theta = self.constant
        r = (z - log_or_zero(y)) * np.where(y <= theta, 1, -1)
        p, safe_r = np.minimum(y, theta) / (y + theta), np.minimum(r, LARGEST_EXPONENT)
        f = np.log1p(p * np.expm1(safe_r)) + (r - safe_r) - p * r
        return np.where(y > 0, (y + theta) * f, theta * np.logaddexp(0, z - np.log(theta)))

    def derivative(self, z: Array, y: Array) -> Array:
        # theta (mu - y) / (mu + theta)
        of_mean, of_theta = self._fractions(z)
        return self.constant * of_mean - y * of_theta

    def curvature(self, z: Array, y: Array) -> Array:
        # (y + theta) theta mu / (mu + theta)^2
        of_mean, of_theta = self._fractions(z)
        return (y + self.constant) * of_mean * of_theta

    def _fractions(self, z: Array) -> tuple[Array, Array]:
        """Return mu / (mu + theta) and theta / (mu + theta), in a form that cannot overflow."""
        log_ratio = z - np.log(self.constant)
        return expit(log_ratio), expit(-log_ratio)

    def check_targets(self, y: Array) -> None:
        super().check_targets(y)
        require(self, y, ~(y < 0), "of 0 or more")

    # Shortcuts

    @property
    def likelihood(self) -> Likelihood:  # type: ignore[override]
        theta = self.constant
        return Likelihood(
            partial(_log_normalizer, theta), "rate", quantile=partial(_quantile, theta)
        )


def _quantile(theta: Array, level: float, mu: Array, precision: Array, variance: Array) -> Array:
    # The rate behind the count varies between rows, with the relative variance 1 / theta.
    extra_variance = with_error_in_mean(1 / (theta * precision), variance)
    return count_quantile(level, precision * mu, extra_variance) / precision


def _log_normalizer(theta: Array, y: Array, precision: Array) -> Array:
    # P(y) = (theta / (mu + theta))^theta (mu / (mu + theta))^y / ((y + theta) Beta(y + 1, theta))
    at_best = theta * np.log1p(y / theta) + xlog1py(y, theta / np.maximum(y, 1e-100))
    result = at_best + np.log(y + theta) + betaln(y + 1, theta)
    # A rate with an exposure as its weight has no negative binomial distribution with this theta.
    return np.where(are_counts(y) & np.isclose(precision, 1), result, np.nan)
