"""The term lambda * penalty(f * W), for a penalty that ties weights together.

Its ``prox`` takes one step for all of W. In other units that is a different step for each column,
so an optimizer asks ``feasible_steps`` first. Steps of any lengths leave the minimum where it is.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._typing import Array
from ..penalties.base import total
from .regularizer import Regularizer


@dataclass(frozen=True)
class Tied(Regularizer):
    """The penalty sees 0 for an unpenalised feature. Weights and steps may come flattened."""

    n_features: int = 0
    ties = True

    def _seen(self, theta: Array) -> Array:
        factor = self.unit * (self.strength > 0)
        return (theta.reshape(-1, len(factor)) * factor)[:, : self.n_features]

    def kinked_value(self, theta: Array) -> float:
        return float(
            self.strength.max() and self.strength.max() * total(self.penalty, self._seen(theta))
        )

    def _shared(self, step: Any) -> Any:
        """The step for the penalty's own ``prox``, in its own units."""
        steps = np.reshape(step, (-1, len(self.unit))).min(axis=0) if np.ndim(step) else step
        own = np.where(self.strength > 0, steps * self.unit**2, 1e300)
        return self.penalty.shared_step(own[: self.n_features])

    def feasible_steps(self, step: Any) -> Any:
        shared = np.ones(len(self.unit))
        shared[: self.n_features] = self._shared(step)
        given = np.reshape(step, (-1, len(self.unit))) if np.ndim(step) else step
        steps = np.where(self.strength > 0, shared / self.unit**2, given)
        return steps.reshape(np.shape(step) or -1)

    def prox(self, theta: Array, step: Array | float) -> Array:
        moved, D = np.array(theta).reshape(-1, len(self.unit)), self.n_features
        penalised = self.strength[:D] > 0
        if penalised.any():
            u = self._own_prox(self._seen(theta), self._shared(step) * self.strength.max())
            if not penalised.all() and u[:, ~penalised].any():
                raise ValueError(
                    f"{type(self.penalty).__name__}.prox moves a weight that penalty_factor=0 has "
                    "set to 0 for it. Leave that column out in the penalty itself."
                )
            np.divide(u, self.unit[:D], out=moved[:, :D], where=penalised)
        return self._at_least_0(moved).reshape(theta.shape)

    def _own_prox(self, v: Array, step: Any) -> Array:
        """With ``positive``, alternate the two steps, each with its remainder (Dykstra, 1983)."""
        if not self.positive.any():
            return self.penalty.prox(v, step)
        u, cut, shrunk = v, 0 * v, 0 * v
        for _ in range(1000):
            allowed = np.maximum(u + cut, 0)
            cut, before, u = u + cut - allowed, u, self.penalty.prox(allowed + shrunk, step)
            shrunk = allowed + shrunk - u
            if max(np.abs(u - before).max(), np.abs(u - allowed).max()) <= 1e-15 * np.abs(v).max():
                break
        return u

    def prox_slopes(self, w: Array, step: Array) -> Array:
        unit = np.resize(self.unit, len(w))
        h = 1e-7 * np.abs(w) + 1e-10 * np.abs(self._seen(w)).max() / unit + 1e-300
        slopes, here = np.eye(len(w)), self.prox(w, step)
        for j in np.flatnonzero(np.resize(self.kinked, len(w))):
            slopes[:, j] = (self.prox(w + h[j] * slopes[:, j], step) - here) / h[j]
        return slopes

    def take(self, columns: Array) -> Self:
        """It cannot be split, so these are all the columns, once for each output."""
        return self

    @classmethod
    def of(cls, plain: Regularizer, factor: Array, strength: float) -> Self:
        on = plain.strength > 0
        unit = np.where(on, np.resize(factor, len(on)), 1.0)
        changed = replace(plain, strength=strength * on, unit=unit)
        return cls(**vars(changed), n_features=len(factor))
