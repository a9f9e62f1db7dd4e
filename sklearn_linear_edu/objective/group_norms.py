"""The group lasso as a term of J: sum_g radius_g |unit * W_g|, with formulas for everything.

W_g holds the weights of group g's columns, for all outputs, and |.| is the Euclidean norm. A
group's radius is lambda times the root of its number of columns. ``unit`` holds each column's
penalty factor, divided by any scale that the column was given. At W_g = 0 the slopes fill a ball of
that radius, which takes the place of L1's interval [-l1, l1].
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .._typing import Array
from .regularizer import Regularizer


@dataclass(frozen=True, eq=False)
class GroupNorms(Regularizer):
    """``Regularizer`` documents the methods."""

    #: Each column's group, and the root of that group's number of columns.
    label: Array
    root_size: Array

    non_separable = has_groups = has_formulas = True

    @classmethod
    def of(cls, plain: Regularizer, factor: Array, strength: float, labels: Array) -> Self:
        """Build the term from a separable one, the penalty factors, lambda, and the groups."""
        on, labels = plain.strength > 0, np.resize(labels, len(plain.l2))
        unit = np.where(on, np.resize(factor, len(on)), 1.0)
        root_size = np.sqrt(np.bincount(labels[: len(factor)]))[labels]
        return cls(plain.penalty, strength * on, plain.l2, plain.positive, unit, labels, root_size)

    @cached_property
    def group(self) -> Array:
        """Each column's group. A column without a penalty is in a group by itself."""
        own_groups = self.label.max(initial=0) + np.cumsum(self.strength == 0)
        return np.where(self.strength > 0, self.label, own_groups)

    @cached_property
    def radius(self) -> Array:
        """The radius of each column's group."""
        return self.strength * self.root_size

    @property
    def curved(self) -> Array:
        return (self.l2 > 0) | (self.radius > self.strength)  # a group of one column is L1

    def _group_sums(self, values: Array) -> Array:
        """Return, for each group, the sum of the values over its columns and all outputs."""
        if values.size > len(self.unit):
            # This adds up the outputs. On an array in Fortran order it is faster than ``sum``.
            values = np.ones(len(values)) @ values
        return np.bincount(self.group, values.ravel())

    def _sums(self, values: Array) -> Array:
        """Return, for each column, the sum over its group."""
        return self._group_sums(values).take(self.group)

    def _group_norms(self, values: Array) -> Array:
        return np.sqrt(self._group_sums(values * values))

    def _norms(self, values: Array) -> Array:
        """Return, for each column, the norm of its group."""
        return self._group_norms(values).take(self.group)

    @cached_property
    def _group_radius(self) -> Array:
        """The radius of each group."""
        by_group = np.zeros(self.group.max() + 1)
        by_group[self.group] = self.radius
        return by_group

    def take(self, columns: Array) -> Self:
        parts = self.strength, self.l2, self.positive, self.unit, self.label, self.root_size
        return type(self)(self.penalty, *(part[columns] for part in parts))

    # Its value and its proximal step

    def nonsmooth_value(self, theta: Array) -> float:
        return float(self._group_radius @ self._group_norms(self.unit * theta))

    def nonsmooth_change(self, theta: Array, step: Array) -> float:
        # |x + d| - |x| = (2 x + d)'d / (|x + d| + |x|), which keeps its digits for a tiny d.
        x, d = self.unit * theta, self.unit * step
        both = self._group_norms(x + d) + self._group_norms(x) + 1e-300
        return float(self._group_radius @ (self._group_sums((2 * x + d) * d) / both))

    def clip(self, theta: Array) -> Array:
        return self._at_least_0(theta)

    def _group_steps(self, step: Any) -> Array:
        """Return each group's shortest step, as a step in unit * W, or 0 if it has no penalty."""
        own = (step.min(axis=0) if np.ndim(step) == 2 else step) * self.unit**2
        shortest = np.full(self.group.max() + 1, np.inf)
        np.minimum.at(shortest, self.group, own)
        return np.where(self._group_radius > 0, shortest, 0.0)

    def feasible_steps(self, step: Any) -> Any:
        # The formula for ``prox`` needs one step size for each group.
        shared = self._group_steps(step).take(self.group)
        return np.where(self.strength > 0, shared / self.unit**2, step)

    def prox(self, theta: Array, step: Array | float) -> Array:
        return self.prox_at(step)(theta)

    def prox_at(self, step: Array | float) -> Callable[[Array], Array]:
        return partial(self._shortened, self._group_steps(step) * self._group_radius)

    def _shortened(self, by: Array, theta: Array) -> Array:
        """Shorten each group by this length, and stop at 0. That is block soft thresholding."""
        theta = self._at_least_0(theta)
        norms = self._group_norms(self.unit * theta) + 1e-300
        return theta * (np.maximum(norms - by, 0) / norms).take(self.group) + 0.0

    def envelope_hessian(self, v: Array, step: Array) -> Array:
        # A group that is shortened by the fraction f < 1 of its length has the Jacobian
        # f (I - e e') for v - prox(v). A weight that prox sets to 0 has the Jacobian 1.
        allowed = self._at_least_0(v)
        shortening = (self._group_steps(step) * self._group_radius).take(self.group)
        fraction = shortening / self._norms(self.unit * allowed).clip(1e-300)
        is_zeroed = (fraction >= 1) | (allowed != v)
        across = self._across(np.where(is_zeroed, 0.0, v))
        jacobian = np.where(is_zeroed, 1.0, fraction)[:, None] * across
        return jacobian * np.outer(1 / (step * self.unit), self.unit)

    def as_ridge(self, at_most: float) -> Array:
        # Let x = unit * W_g. Since radius |x| <= J <= at_most, we have
        # radius |x| >= (radius |x|)^2 / at_most.
        return self.l2 + (self.radius * self.unit) ** 2 / max(at_most, 1e-290)

    # Its slopes

    def _directions(self, theta: Array) -> Array:
        """Return e = unit * W_g / |unit * W_g|, or 0 for a group at 0."""
        x = self.unit * theta
        return x / (self._norms(x) + 1e-300)

    def _across(self, w: Array) -> Array:
        """Return I - e e' for each group of the flat weights w, as one matrix."""
        e = self._directions(w)
        return np.eye(len(w)) - np.outer(e, e) * np.equal.outer(self.group, self.group)

    def onto_rays(self, theta: Array) -> Callable[[Array], Array]:
        """Return the projection onto the moves that change only the lengths of theta's groups.

        An unpenalised weight may move freely, unless ``positive`` holds it at 0.
        """
        is_free = self.movable(theta) & (self.strength == 0)
        rays = theta * (self.strength > 0) / (self._norms(theta) + 1e-300)
        return lambda move: rays * self._sums(rays * move) + is_free * move

    def stopped_at_zero(self, theta: Array, move: Array) -> Array:
        """Return theta + move, but with 0 for each group that a move along its ray takes past 0."""
        new = theta + move
        return self.clip(np.where((new * theta < 0) & (self.strength > 0), 0.0, new))

    def curvature_root(self, w: Array) -> Array:
        # The Hessian of |x| is (I - e e') / |x|, and I - e e' is its own square.
        curvature = self.radius / self._norms(self.unit * w).clip(1e-300)
        return np.sqrt(curvature)[:, None] * self._across(w) * self.unit

    def movable(self, theta: Array) -> Array:
        in_use = (self._sums(np.abs(theta)) > 0) | ~self.nonsmooth
        return in_use & ~(self.positive & (theta == 0))

    def whole_groups(self, chosen: Array) -> Array:
        return self._sums(chosen) > 0

    def with_known_slope(self, theta: Array, gradient: Array) -> tuple[Array, Array]:
        return self.movable(theta), self.radius * self.unit * self._directions(theta)

    def smallest_subgradient(self, theta: Array, gradient: Array) -> Array:
        norms, radius = self._group_norms(self.unit * theta), self._group_radius
        # A group that is not 0 has the slope radius * unit * x / |x|, where x = unit * w.
        radius_over_norm = (radius / np.where(norms > 0, norms, np.inf)).take(self.group)
        slope = gradient + radius_over_norm * self.unit**2 * theta
        if self.bounded:
            slope = np.where(self.positive & (theta == 0), np.minimum(slope, 0), slope)
        # For a group at 0, the penalty cancels as much of the gradient as fits into its ball.
        cancelled = np.minimum(radius / (self._group_norms(slope / self.unit) + 1e-300), 1.0)
        return slope * (1 - cancelled * (norms == 0)).take(self.group)

    def violations(self, theta: Array, gradient: Array) -> Array:
        whole = self._norms(self.smallest_subgradient(theta, gradient)) / self.root_size
        return np.broadcast_to(whole, theta.shape)

    def slope_ratios(self, size: Array) -> Array:
        """Return the norm of these slopes over the radius, for each column's group."""
        return self._norms(size / self.unit) / np.where(self.radius > 0, self.radius, np.inf)

    def dual_gap(self, theta: Array, dual: Array, noise: Array | float) -> tuple[float, float]:
        # The conjugate is 0 while each group's v lies within its ball, and infinite otherwise.
        on = self.strength > 0
        size = (np.where(self.positive, dual, np.abs(dual)) - noise).clip(0)
        c = 1 / self.slope_ratios(size).max(initial=1.0)
        gap = self.nonsmooth_value(theta) - c * float((dual * theta).sum(where=on))
        return c, max(gap, 0.0) + self._l2_gap(theta, c * dual, noise)
