"""The shortcuts that several built-in losses share."""

from numbers import Real

import numpy as np
from scipy.special import gammaln

from .._typing import Array
from .base import Loss


class OfResidual(Loss):
    """A function of z - y whose least value, 0, is at z = y."""

    is_of_residual = True
    strictly_convex = False

    def best_scores(self, y: Array) -> Array:
        return y

    def least(self, y: Array) -> Array:
        return np.zeros_like(y)

    def recession_direction(self, y: Array) -> Array:
        return np.zeros_like(y)


class OfMargin(Loss):
    """A function of the margin s z, with s = 2 y - 1, that is 0 for margins of 1 or more."""

    strictly_convex = False

    def check_targets(self, y: Array) -> None:
        require(self, y, (y == 0) | (y == 1), "of 0 or 1, as a classifier gives it")

    def best_scores(self, y: Array) -> Array:
        return 2 * y - 1

    def least(self, y: Array) -> Array:
        return np.zeros_like(y)

    def recession_direction(self, y: Array) -> Array:
        return np.zeros_like(y)


class SelfConcordant(Loss):
    """A loss whose third derivative is never larger in size than its second (Bach, 2010).

    The usual negative log-likelihoods are such. When the slope changes by curvature * u, the
    curvature falls by at most the fraction |u|. As long as it keeps half of its size, the distance
    to the new tangent is at most curvature * u^2, so ``tangent_gap`` is 1.

    If the derivative is p - y, for a probability or a rate p, it is enough that no prediction falls
    by more than half. The distance is then a Kullback-Leibler divergence, which is at most the
    chi-squared divergence.
    """

    strictly_convex = True

    def fall(self, z: Array, u: Array) -> Array:
        """Bound the fraction by which each curvature or prediction falls as z moves by u."""
        return np.broadcast_to(np.abs(u), z.shape)  # u is a single row if only intercepts move

    def tangent_gap(self, z: Array, y: Array, u: Array, change: Array) -> float:
        small = self.tangent_gap_within(max(u.max(initial=0.0), -u.min(initial=0.0))) < np.inf
        # A saturated row keeps its slope however far it moves, because its curvature is exactly 0.
        return 1.0 if small or self.fall(z, u).max(initial=0, where=change != 0) <= 0.5 else np.inf

    def tangent_gap_within(self, reach: float) -> float:
        return 1.0 if reach <= 0.25 else np.inf


class LogLink(SelfConcordant):
    """A negative log-likelihood of a y that is 0 or more, and whose mean is mu = e^z.

    Each unit of a feature so multiplies the prediction by e^w. The loss is half the unit deviance:
    its least value is 0, at mu = y. For y = 0 that needs a score of minus infinity.
    """

    has_log_link = True

    def predict(self, z: Array) -> Array:
        return np.exp(z)

    def best_scores(self, y: Array) -> Array:
        # Where y is 0 we give a score at which mu is negligible beside the other targets.
        return np.log(np.where(y > 0, y, 1e-14 * y.min(initial=1.0, where=y > 0)))

    def least(self, y: Array) -> Array:
        return np.zeros_like(y)

    def recession_direction(self, y: Array) -> Array:
        return -1.0 * (y == 0)


def log_or_zero(y: Array) -> Array:
    """Return log y, and 0 where y is 0. The losses treat those rows by a formula of their own."""
    return np.log(y + (y == 0))


def are_counts(values: Array) -> Array:
    """Whether each value is a whole number, but for the rounding of a rate times its exposure."""
    return np.isclose(values, np.rint(values), rtol=1e-6, atol=1e-9)


def with_error_in_mean(of_noise: Array, of_mean: Array) -> Array:
    """The variance of y / mu, if the estimate mu is itself uncertain.

    Write y = mu U V, where U is the noise and V the error in mu. They are independent, and both
    have the mean 1. Then var(U V) = (1 + var U) (1 + var V) - 1.
    """
    return (1 + of_noise) * (1 + of_mean) - 1


def count_quantile(level: float, mean: Array, extra_variance: Array) -> Array:
    """A quantile of the negative binomial count whose variance is mean + extra_variance mean^2."""
    from scipy.stats import nbinom

    extra_variance = np.maximum(extra_variance, 1e-8 / mean.clip(1e-8))  # 0 would give 0 / 0
    return nbinom.ppf(level, 1 / extra_variance, 1 / (1 + extra_variance * mean))


def binomial_log_normalizer(y: Array, trials: Array) -> Array:
    """Return minus the log of "trials choose k", where y is the proportion of k successes."""
    k = trials * y
    result = gammaln(k + 1) + gammaln(trials - k + 1) - gammaln(trials + 1)
    return np.where(are_counts(k) & are_counts(trials), result, np.nan)


def require(loss: Loss, y: Array, allowed: Array, wanted: str, advice: str = "") -> None:
    """Raise ``ValueError`` unless the mask ``allowed`` holds for every target."""
    if not allowed.all():
        name = type(loss).__name__
        text = f"The {name} loss needs targets {wanted}, but y holds {y[~allowed][0]:g}. {advice}"
        raise ValueError(text.strip())


def require_between(loss: Loss, name: str, low: float, high: float) -> None:
    """Raise ``ValueError`` unless the parameter ``name`` is strictly between low and high."""
    value = getattr(loss, name)
    if not (isinstance(value, Real) and low < float(value) < high):
        wanted = f"above {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{type(loss).__name__}'s {name} must be {wanted}, not {value!r}.")
