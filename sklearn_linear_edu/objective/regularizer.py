"""The penalty as a term of J: sum_j strength_j penalty(w_j) + l2_j w_j^2 / 2.

It knows which columns are penalised, how strongly, and in what units, so that a ``Penalty`` need
not. This class asks only for ``value`` and ``prox``.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .._typing import Array
from ..linalg.factor import EPS
from ..penalties import Penalty


@dataclass(frozen=True, eq=False)
class Regularizer:
    """Each array has an entry for each column of the design. The intercept's strengths are 0."""

    penalty: Penalty
    strength: Array
    l2: Array
    #: Whether the weight must be 0 or more.
    positive: Array
    #: The penalty is that of unit * w.
    unit: Array

    #: Whether one weight's penalty depends on another.
    non_separable = False
    #: Whether it is a sum of the norms of groups of weights, as in ``group_norms.py``.
    has_groups = False
    #: Whether its slopes and its part of the duality gap have formulas, and need no search.
    has_formulas = False

    @cached_property
    def nonsmooth(self) -> Array:
        """The columns that take a proximal step, since their penalty may have no derivative."""
        return (self.strength > 0) | self.positive

    @cached_property
    def smooth(self) -> bool:
        """Whether there is only an L2 term, so that no proximal step is needed."""
        return not np.count_nonzero(self.nonsmooth)

    @cached_property
    def bounded(self) -> bool:
        """Whether any weight is constrained to be 0 or more."""
        return bool(np.count_nonzero(self.positive))

    @cached_property
    def unpenalized(self) -> Array:
        """The columns with no penalty."""
        return self.strength + self.l2 == 0

    @property
    def curved(self) -> Array:
        """The columns whose penalty is known not to be made of straight lines."""
        return self.l2 > 0

    @property
    def l1(self) -> Array | None:
        """Each column's slope, if the penalty is a line on each side of 0."""
        return None

    @cached_property
    def has_l2_on_nonsmooth(self) -> bool:
        """Whether some weight has both terms, as in an elastic net."""
        return bool(np.count_nonzero(self.l2 * self.nonsmooth))

    # Its value and its proximal step

    def value(self, theta: Array) -> float:
        """Return the whole penalty, including the L2 term."""
        return self.nonsmooth_value(theta) + float(np.einsum("kj,kj", self.l2 * theta, theta)) / 2

    def nonsmooth_value(self, theta: Array) -> float:
        """Return the penalty without the L2 term."""
        terms = self.strength * self.penalty.value(self.unit * theta)
        return float(terms.sum(where=self.strength > 0))

    def nonsmooth_change(self, theta: Array, step: Array) -> float:
        """Return how much the step changes ``nonsmooth_value``."""
        return self.nonsmooth_value(self.clip(theta + step)) - self.nonsmooth_value(theta)

    def prox(self, theta: Array, step: Array | float) -> Array:
        """Return the w that minimises nonsmooth_value(w) + (w - theta)^2 / (2 step)."""
        moved = self.penalty.prox(self.unit * theta, step * self.strength * self.unit**2)
        return self._at_least_0(np.where(self.strength > 0, moved / self.unit, theta))

    def prox_at(self, step: Array | float) -> Callable[[Array], Array]:
        """``prox``, for many calls with one step."""
        return partial(self.prox, step=step)

    def feasible_steps(self, step: Any) -> Any:
        """Return the largest step sizes, up to the given ones, that ``prox`` can take."""
        return step

    def clip(self, theta: Array) -> Array:
        """The nearest weights that ``positive`` allows, and at which the penalty is finite."""
        theta = self._at_least_0(theta)
        if self.nonsmooth_value(theta) < np.inf:
            return theta
        return self.prox(theta, self.feasible_steps(1e-100))

    def _at_least_0(self, theta: Array) -> Array:
        return np.where(self.positive & (theta < 0), 0.0, theta) if self.bounded else theta

    def envelope_hessian(self, v: Array, step: Array) -> Array:
        """Return the Hessian of the penalty's Moreau envelope at the flat weights v.

        That is the Jacobian of (v - prox(v)) / step, which we find by finite differences.
        """
        h = 1e-7 * np.abs(v) + 1e-300
        return np.diag((1 - (self.prox(v + h, step) - self.prox(v, step)) / h).clip(0, 1) / step)

    def prox_of_one(self, j: int, w: Any, step: float) -> Any:
        """``prox`` for a single weight of column j, as coordinate descent needs it."""
        strength, unit = self.strength[j], self.unit[j]
        if strength > 0:
            w = self._on_numbers.prox(unit * w, step * strength * unit**2) / unit
        return 0.0 if self.positive[j] and w < 0 else w

    @cached_property
    def _on_numbers(self) -> Penalty:
        """The penalty, in a form whose ``prox`` can take a number in place of an array."""
        try:
            self.penalty.prox(np.float64(1.0), 1.0)  # type: ignore[arg-type]
        except TypeError, IndexError, AttributeError:
            return _OnArrays(self.penalty)
        return self.penalty

    # Other strengths and units

    def take(self, columns: Array) -> Self:
        """Return the penalty on these columns only."""
        parts = self.strength, self.l2, self.positive, self.unit
        return type(self)(self.penalty, *(part[columns] for part in parts))

    def times(self, factor: float) -> Self:
        """Return the penalty multiplied by a factor."""
        return replace(self, strength=factor * self.strength, l2=factor * self.l2)

    def usable_scale(self, scale: Array) -> Array:
        """Round the penalised columns' scales to powers of 2, which lose no digits.

        A constant column gets scale 1 instead of 0, because the penalty may depend on its weight.
        """
        near = np.exp2(np.round(np.log2(np.where(scale > 0, scale, 1.0))))
        return np.where(self.strength[: len(scale)] > 0, near, scale)

    def rescaled(self, scale: Array) -> Self:
        """The same penalty on w / scale. An L2 term holds a constant column's weight at 0."""
        scale, l2, positive = self._rescaled_l2(scale)
        strength, unit = self.strength * (scale > 0), self.unit * np.where(scale > 0, scale, 1.0)
        return replace(self, strength=strength, l2=l2, positive=positive, unit=unit)

    def _rescaled_l2(self, scale: Array) -> tuple[Array, Array, Array]:
        """Return the scales with the intercept's appended, and the new ``l2`` and ``positive``."""
        scale = np.concatenate([scale, [1.0] * (len(self.l2) - len(scale))])
        kept = scale > 0
        return scale, np.where(kept, self.l2 * scale * scale, 1.0), self.positive & kept

    def as_ridge(self, at_most: float) -> Array:
        """Return L2 strengths that are no stronger than this penalty wherever J <= ``at_most``."""
        return self.l2

    # Its slopes

    def movable(self, theta: Array) -> Array:
        """Mark the weights that are non-zero or whose penalty is smooth: the active set."""
        return (theta != 0) | ~self.nonsmooth

    def whole_groups(self, chosen: Array) -> Array:
        """Extend a mask over the columns to all those whose weights share a term with them."""
        return chosen

    def with_known_slope(self, theta: Array, gradient: Array) -> tuple[Array, Array]:
        """Return the active set, and a subgradient of ``nonsmooth_value`` at theta."""
        return self.movable(theta), self.slope_near(theta, gradient) * (self.strength > 0)

    def slope_near(self, theta: Array, gradient: Array) -> Array:
        """Return a subgradient of ``nonsmooth_value`` near theta.

        Where there are several, the search starts from -gradient, and so finds one that best
        cancels it.
        """
        a, slope = self.feasible_steps(1e-4 * self.step_to_cross(theta)), -gradient
        prox = self.prox_at(a)
        for _ in range(4):  # a slope s at theta itself has prox(theta + a s) = theta
            moved = theta + a * slope
            slope = (moved - prox(moved)) / a
        return slope

    def step_to_cross(self, theta: Array) -> Array:
        """For each column, a step over which ``prox`` moves weights by about their own size.

        A step a moves the weights w by a times the penalty's slope, which is about value / |w|. So
        a = |w|^2 / value. If the value is 0 or infinite, the largest strength stands for the slope.
        Dividing by unit^2 converts the step from the penalty's units to the column's.
        """
        on = np.resize(self.strength > 0, theta.shape[-1])
        unit = np.where(on, np.resize(self.unit, len(on)), 1.0)
        squares, value = float((on * (unit * theta) ** 2).sum()), self.nonsmooth_value(theta)
        natural = squares / value if squares and 0 < value < np.inf else 0.0
        return (natural or (squares**0.5 or 1.0) / (self.strength.max() or 1.0)) / unit**2

    def slope_along(self, theta: Array, step: Array, length: float) -> float:
        """Return the derivative of ``value`` along the step, at theta + length * step.

        The non-smooth part may have no derivative, so we use the slope of a chord. Up to a length
        of 1 it spans the whole step. Beyond that it runs from length / 2 to length, since the step
        may cross corners there that the first chord does not see.
        """
        begin, end = (0.0, 1.0) if length <= 1 else (length / 2, length)
        if length > 1 and (self.positive & (theta + length * step < 0)).any():
            return np.inf
        chord = self.nonsmooth_change(theta + begin * step, (end - begin) * step) / (end - begin)
        return chord + float((self.l2 * (theta + length * step) * step).sum())

    def smallest_subgradient(self, theta: Array, gradient: Array) -> Array:
        """J's subgradient of least size, given the smooth part's gradient. 0 only at a minimum.

        It is the limit of (w - prox(w - a g, a)) / a as the step a goes to 0.

        We choose a so that it moves each weight by about 1e-7 of its size. That is seldom far
        enough to cross a non-smooth point, and leaves 9 of float64's 16 digits in the difference.
        ``size`` is |w|, or the largest weight's if w is 0. ``slope`` is a generous estimate of how
        fast w moves: |g| plus the penalty's slope.
        """
        largest = np.abs(self.unit * theta).max(initial=0, where=self.strength > 0) or 1.0
        size = np.where(theta != 0, np.abs(theta), largest / self.unit.clip(1e-300))
        slope = np.abs(gradient) + (self.nonsmooth_value(theta) + self.strength * largest) / size
        a = self.feasible_steps(1e-7 * size / slope.clip(1e-150))
        found = (theta - self.prox(theta - a * gradient, a)) / a
        return np.where(self.nonsmooth & ((theta == 0) | (self.strength > 0)), found, gradient)

    def violations(self, theta: Array, gradient: Array) -> Array:
        """How far each weight is from the condition for a minimum, by which to rank them."""
        return np.abs(self.smallest_subgradient(theta, gradient))

    def gradient_ratios(self, gradient: Array, error: Array | float = 0.0) -> Array:
        """Return (|gradient| + error) / strength, where ``error`` bounds the gradient's error.

        A penalised column's weights stay at 0 if this is at most 1. Any other column gets 0.
        """
        size = np.abs(gradient) + error
        if self.bounded:  # only a negative gradient can move a weight that must be positive
            size = np.where(self.positive, np.maximum(error - gradient, 0), size)
        return self.slope_ratios(size)

    def slope_ratios(self, size: Array) -> Array:
        """For each column, divide the size of its slopes by the strength of L1 on it."""
        return size.max(axis=0) / np.where(self.strength > 0, self.strength, np.inf)

    def curvature_root(self, w: Array) -> Array | None:
        """Return a C such that C'C is the Hessian of ``nonsmooth_value`` at the flat weights w.

        They must all be ``movable``. None means that the Hessian is 0, or is not known.
        """
        return None

    # Its part of the duality gap

    def dual_gap(self, theta: Array, dual: Array, noise: Array | float) -> tuple[float, float]:
        """Return c and the penalty's part of the duality gap, value(w) + value*(c v) - c v'w.

        v is ``dual``, the loss's negative gradient, and * is the convex conjugate. c is the largest
        factor up to 1 for which value*(c v) is finite. Errors in v up to ``noise`` are ignored.
        """
        v = np.sign(dual) * (np.abs(dual) - noise).clip(0) * (self.strength > 0)
        c, gap, low, high = 1.0, self._fenchel_gap(theta, v), -16.0, 0.0
        if gap == np.inf:
            c, gap = 0.0, self.nonsmooth_value(theta)
            for _ in range(7):  # bisect on the log of 1 - c
                middle = (low + high) / 2
                found = self._fenchel_gap(theta, (1 - 10**middle) * v)
                if found < np.inf:
                    c, gap, high = 1 - 10**middle, found, middle
                else:
                    low = middle
        # The noise was taken off v only to find value*(c v), so the term c v'w gets it back.
        gap -= c * float(((dual - v) * theta).sum(where=self.strength > 0))
        return c, max(gap, 0.0) + self._l2_gap(theta, c * dual, noise)

    def _fenchel_gap(self, theta: Array, v: Array) -> float:
        """How far theta's penalty is above the tangent of slope v, or infinity if there is none.

        The tangent touches at a u with u = prox(u + a v, a), which ever longer steps a find. This
        is the proximal point method for the minimum of penalty(u) - v'u. The steps stop growing at
        1e12 times the first, beyond which u would be lost in the rounding of u + a v. That step is
        repeated, since u must first arrive and then be seen to stay. Three times is empirical.
        """
        penalised = self.strength > 0
        a = self.feasible_steps(self.step_to_cross(theta))
        largest_slope = np.abs(v / self.unit).max()
        size = np.abs(self.unit * theta).max(initial=0, where=penalised)
        u = np.where(penalised, 0.0, theta)
        for longer in (1.0, 1e3, 1e6, 1e9, 1e12, 1e12, 1e12):
            moved = self.prox(u + longer * a * v, longer * a)
            error, u = np.abs(moved - u) / (longer * a), moved
            # A very long step can hide an error by cancellation, so we also try an ordinary one.
            if (error <= 8 * EPS * largest_slope * self.unit).all():
                drift = np.abs(self.unit * (self.prox(u + a * v, a) - u)).max()
                if not drift <= 1e-9 * (
                    size + np.abs(self.unit * u).max(initial=0, where=penalised)
                ):
                    break
                rise = self.nonsmooth_value(theta) - self.nonsmooth_value(u)
                return max(rise - float((v * (theta - u)).sum()), 0.0)
        return np.inf

    def _l2_gap(self, theta: Array, dual: Array, noise: Array | float) -> Any:
        """Return the L2 term's part of the gap, sum_j (v_j - l2_j w_j)^2 / (2 l2_j)."""
        if not np.count_nonzero(self.l2):
            return 0.0
        excess = np.maximum(np.abs(dual - self.l2 * theta) - noise, 0)
        return (excess * excess @ self._half_inverse_l2).sum(axis=-1)

    @cached_property
    def _half_inverse_l2(self) -> Array:
        return 0.5 / np.where(self.l2 > 0, self.l2, np.inf)


class _OnArrays(Penalty):
    """For a ``prox`` that indexes its weights, and so cannot take a bare number."""

    def __init__(self, penalty: Penalty) -> None:
        self.penalty = penalty

    def prox(self, w: Any, step: Any) -> Any:
        return self.penalty.prox(np.full((1, 1), w), step)[0, 0]
