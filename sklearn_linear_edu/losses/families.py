"""The shortcuts that several built-in losses share."""

from numbers import Real

import numpy as np

from .._typing import Array
from .base import Loss


class OfResidual(Loss):
    """A function of z - y whose least value, 0, is at z = y."""

    strictly_convex = False

    def best_scores(self, y: Array) -> Array:
        return y

    def least(self, y: Array) -> Array:
        return np.zeros_like(y)

    def recession_direction(self, y: Array) -> Array:
        return np.zeros_like(y)

    def offset(self, y_mean: Array) -> Array:
        return y_mean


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


class Canonical(Loss):
    """A negative log-likelihood with the canonical link, so that its derivative is p - y.

    The prediction p is a probability or a rate and is never 0, so the loss is strictly convex. Its
    ``tangent_gap`` measures a Kullback-Leibler divergence, which is at most the chi-squared
    divergence. That gives the factor 1, as long as no prediction falls by more than half.
    """

    strictly_convex = True

    def fall(self, z: Array, u: Array) -> Array:
        """Bound the fraction by which each prediction falls, to first order, as z moves by u."""
        return np.abs(u)

    def tangent_gap(self, z: Array, y: Array, u: Array, change: Array) -> float:
        small = self.tangent_gap_within(max(u.max(initial=0.0), -u.min(initial=0.0))) < np.inf
        return 1.0 if small or self.fall(z, u).max() <= 0.5 else np.inf

    def tangent_gap_within(self, reach: float) -> float:
        return 1.0 if reach <= 0.25 else np.inf


def require(loss: Loss, y: Array, allowed: Array, wanted: str) -> None:
    """Raise ``ValueError`` unless the mask ``allowed`` holds for every target."""
    if not allowed.all():
        name = type(loss).__name__
        raise ValueError(f"The {name} loss needs targets {wanted}, but y holds {y[~allowed][0]:g}.")


def require_between(loss: Loss, name: str, low: float, high: float) -> None:
    """Raise ``ValueError`` unless the parameter ``name`` is strictly between low and high."""
    value = getattr(loss, name)
    if not (isinstance(value, Real) and low < float(value) < high):
        wanted = f"above {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{type(loss).__name__}'s {name} must be {wanted}, not {value!r}.")
