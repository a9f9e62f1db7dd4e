"""The term sum_j l1_j |w_j| + l2_j w_j^2 / 2, for which everything has a closed form."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._typing import Array
from ..penalties import L1
from .regularizer import Regularizer


class ElasticNet(Regularizer):
    """The elastic net (Zou and Hastie, 2005). ``Regularizer`` documents the methods.

    A change of units only changes the strengths, so ``unit`` stays 1.
    """

    has_formulas = True

    @classmethod
    def none(cls, n_columns: int) -> Self:
        """Return a penalty that is 0 everywhere."""
        zeros = np.zeros(n_columns)
        return cls(L1(), zeros, zeros, zeros > 0, zeros + 1)

    @property
    def l1(self) -> Array:
        return self.strength

    def nonsmooth_value(self, theta: Array) -> float:
        return 0.0 if self.smooth else sum((np.abs(theta) @ self.l1).tolist())

    def nonsmooth_change(self, theta: Array, step: Array) -> float:
        return float(((np.abs(theta + step) - np.abs(theta)) @ self.l1).sum())

    def prox(self, theta: Array, step: Array | float) -> Array:
        return theta if self.smooth else self.clip(self.penalty.prox(theta, step * self.l1))

    def prox_at(self, step: Array | float) -> Callable[[Array], Array]:
        if self.smooth:
            return lambda theta: theta
        # This is ``prox`` with its thresholds computed once: w - clip(w, -step l1, step l1). For a
        # weight that must be positive the lower end is -infinity, which turns a negative w into 0.
        low, high = step * self._lowest_subgradient, step * self.l1
        return lambda theta: theta - np.maximum(np.minimum(theta, high), low)

    def clip(self, theta: Array) -> Array:
        return self._at_least_0(theta)

    def usable_scale(self, scale: Array) -> Array:
        return scale

    def rescaled(self, scale: Array) -> Self:
        scale, l2, positive = self._rescaled_l2(scale)
        return type(self)(self.penalty, self.strength * scale, l2, positive, self.unit)

    def as_ridge(self, at_most: float) -> Array:
        # Where J <= at_most, |w| <= at_most / l1, and so l1 |w| >= (l1^2 / at_most) w^2.
        return self.l2 if self.smooth else self.l2 + self.l1**2 / max(at_most, 1e-290)

    def with_known_slope(self, theta: Array, gradient: Array) -> tuple[Array, Array]:
        return self.movable(theta), self.l1 * np.sign(theta)

    def slope_along(self, theta: Array, step: Array, length: float) -> float:
        w = theta + length * step
        return float(((self.l2 * w + self.l1 * np.sign(w)) * step).sum())

    def balanced_at_zero(self, dual: Array) -> Array:
        """Clip a negative gradient to the penalty's subdifferential at 0, [-l1, l1]."""
        return np.maximum(np.minimum(dual, self.l1), self._lowest_subgradient)

    @cached_property
    def _lowest_subgradient(self) -> Array:
        """The lower end of that interval, which is -infinity for a weight kept positive."""
        return np.where(self.positive, -np.inf, -self.l1) if self.bounded else -self.l1

    @cached_property
    def _dual_limit(self) -> Array:
        """The largest feasible |v|. It is l1 for a pure L1 term, and infinite with an L2 term."""
        return np.where((self.l2 == 0) & (self.l1 > 0), self.l1, np.inf)

    def smallest_subgradient(self, theta: Array, gradient: Array) -> Array:
        if self.smooth:
            return gradient
        return gradient + np.where(
            theta == 0, self.balanced_at_zero(-gradient), self.l1 * np.sign(theta)
        )

    def dual_gap(self, theta: Array, dual: Array, noise: Array | float) -> tuple[Any, Any]:
        """As ``Regularizer.dual_gap``. Given a batch of path points, it answers for each one."""
        if self.smooth:
            return 1.0, self._l2_gap(theta, dual, noise)
        size = (
            np.where(self.positive, dual, np.abs(dual)) if self.bounded else np.abs(dual)
        ) - noise
        c = 1 / (size / self._dual_limit).max(axis=(-2, -1), initial=1.0)
        shrunk = c[..., None, None] * dual
        l1_part = self.balanced_at_zero(shrunk)
        gap = (self.l1 * np.abs(theta) - l1_part * theta).sum(axis=(-2, -1))
        return c, gap + self._l2_gap(theta, shrunk - l1_part, noise)
