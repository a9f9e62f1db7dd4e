"""The term lambda * penalty(f * W) for a user's non-separable penalty.

W holds the weights and f the columns' penalty factors. The penalty's ``prox`` takes one step size
for all of W. In standardised units that is a different step size for each column, so an optimizer
asks ``feasible_steps`` first. The step sizes do not change where the minimum is.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .._typing import Array
from ..penalties.base import total
from .regularizer import Regularizer


@dataclass(frozen=True)
class NonSeparable(Regularizer):
    """The penalty sees 0 for an unpenalised feature. Weights and steps may come flattened."""

    n_features: int = 0
    non_separable = True

    @cached_property
    def _factor(self) -> Array:
        """What each feature's weight is multiplied by for the penalty: 0 if it is unpenalised."""
        return (self.unit * (self.strength > 0))[: self.n_features]

    def _seen(self, theta: Array) -> Array:
        """Return the matrix f * W that the penalty is given, without the intercepts."""
        return theta.reshape(-1, len(self.unit))[:, : self.n_features] * self._factor

    def nonsmooth_value(self, theta: Array) -> float:
        return float(
            self.strength.max() and self.strength.max() * total(self.penalty, self._seen(theta))
        )

    def _shared(self, step: Any) -> Any:
        """Convert the columns' step sizes to one that the penalty's own ``prox`` accepts."""
        steps = np.reshape(step, (-1, len(self.unit))).min(axis=0) if np.ndim(step) else step
        own = np.where(self.strength > 0, steps * self.unit**2, 1e300)
        return own[: self.n_features].min()

    def feasible_steps(self, step: Any) -> Any:
        shared = np.ones(len(self.unit))
        shared[: self.n_features] = self._shared(step)
        given = np.reshape(step, (-1, len(self.unit))) if np.ndim(step) else step
        steps = np.where(self.strength > 0, shared / self.unit**2, given)
        return steps.reshape(np.shape(step) or -1)

    def prox(self, theta: Array, step: Array | float) -> Array:
        return self.prox_at(step)(theta)

    def prox_at(self, step: Array | float) -> Callable[[Array], Array]:
        return partial(self._prox, self._shared(step) * self.strength.max())

    def _prox(self, own_step: Any, theta: Array) -> Array:
        """Take the proximal step in the penalty's own units, and convert the result back."""
        moved, D = np.array(theta).reshape(-1, len(self.unit)), self.n_features
        u = self._own_prox(self._seen(theta), own_step)
        if u.any(where=self._factor == 0):
            raise ValueError(
                f"{type(self.penalty).__name__}.prox moves a weight that penalty_factor=0 has "
                "set to 0 for it. Leave that column out in the penalty itself."
            )
        np.divide(u, self._factor, out=moved[:, :D], where=self._factor > 0)
        return self._at_least_0(moved.reshape(theta.shape))

    def _at_least_0(self, theta: Array) -> Array:
        return super()._at_least_0(theta.reshape(-1, len(self.unit))).reshape(theta.shape)

    def _own_prox(self, v: Array, step: Any) -> Array:
        """Apply the penalty's ``prox``, together with the constraint ``positive`` if it is set.

        Dykstra's algorithm (1983) alternates the projection and the proximal step. Before each, it
        adds back what that same step removed in the last round.
        """
        if not self.bounded:
            return self.penalty.prox(v, step)
        u, cut, shrunk, constrained = v, 0 * v, 0 * v, self.positive[: self.n_features]
        for _ in range(1000):
            allowed = np.where(constrained, np.maximum(u + cut, 0), u + cut)
            cut, before, u = u + cut - allowed, u, self.penalty.prox(allowed + shrunk, step)
            shrunk = allowed + shrunk - u
            if max(np.abs(u - before).max(), np.abs(u - allowed).max()) <= 1e-15 * np.abs(v).max():
                break
        return u

    def envelope_hessian(self, v: Array, step: Array) -> Array:
        """Return the Jacobian of (v - prox(v)) / step, by finite differences."""
        own_step = self._shared(step) * self.strength.max()
        seen, unit = self._seen(v), np.resize(self.unit, len(v))
        u, moves = self._prox(own_step, v), np.eye(len(v))
        h = 1e-7 * np.abs(v) + 1e-10 * np.abs(seen).max() / unit + 1e-300
        for j in np.flatnonzero(u):  # a weight that prox holds at 0 moves no other
            moved = v + h[j] * moves[j]
            moves[j] = ((moved - self._prox(own_step, moved)) - (v - u)) / h[j]
        return (moves / step + (moves / step).T) / 2

    def take(self, columns: Array) -> Self:
        """Return the whole penalty. It cannot be split, so callers pass every column."""
        return self

    @classmethod
    def of(cls, plain: Regularizer, factor: Array, strength: float) -> Self:
        """Build the term from a separable one, the columns' factors f, and the strength lambda."""
        on = plain.strength > 0
        unit = np.where(on, np.resize(factor, len(on)), 1.0)
        changed = replace(plain, strength=strength * on, unit=unit)
        return cls(**vars(changed), n_features=len(factor))
