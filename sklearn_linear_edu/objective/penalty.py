"""The penalty sum_j l1_j |w_j| + l2_j w_j^2 / 2, with w_j >= 0 where ``positive``."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._typing import Array


@dataclass(frozen=True)
class Penalty:
    """Strengths for each column of the design. The intercept's are 0."""

    l1: Array
    l2: Array
    positive: Array

    @classmethod
    def elastic_net(
        cls, strength: Array, l1_ratio: float, positive: bool, intercept: bool
    ) -> "Penalty":
        """From lambda * f_j for each feature."""
        full = np.append(strength, [0.0] * intercept)
        is_feature = np.arange(len(full)) < len(strength)
        return cls(l1_ratio * full, (1 - l1_ratio) * full, is_feature & positive)

    @cached_property
    def kinked(self) -> Array:
        """The columns whose penalty has no derivative at 0."""
        return (self.l1 > 0) | self.positive

    @cached_property
    def smooth(self) -> bool:
        return not self.kinked.any()

    @cached_property
    def free(self) -> Array:
        """The columns with no penalty."""
        return (self.l1 == 0) & (self.l2 == 0)

    def take(self, columns: Array) -> "Penalty":
        return Penalty(self.l1[columns], self.l2[columns], self.positive[columns])

    def l1_value(self, theta: Array) -> float:
        return 0.0 if self.smooth else float((self.l1 * np.abs(theta)).sum())

    def value(self, theta: Array) -> float:
        return self.l1_value(theta) + float((self.l2 * theta * theta).sum()) / 2

    def prox(self, theta: Array, step: Array | float) -> Array:
        """The proximal step: the w that minimises l1 |w| + (w - theta)^2 / (2 step).

        That is the soft threshold: move towards 0 by step * l1, and stop there.
        """
        if self.smooth:
            return theta
        threshold = step * self.l1
        return self.clip(theta - np.clip(theta, -threshold, threshold))

    def clip(self, theta: Array) -> Array:
        """The nearest weights that obey ``positive``."""
        return theta if self.smooth else np.where(self.positive & (theta < 0), 0.0, theta)

    def absorbed(self, pull: Array) -> Array:
        """The part of a pull (minus a gradient) that the kink at 0 holds back."""
        return np.maximum(np.minimum(pull, self.l1), self._least_pull)

    @cached_property
    def _least_pull(self) -> Array:
        return np.where(self.positive, -np.inf, -self.l1)

    def smallest_subgradient(self, theta: Array, gradient: Array) -> Array:
        """J's subgradient of least size, given the smooth part's gradient. 0 only at a minimum."""
        if self.smooth:
            return gradient
        return gradient + np.where(theta == 0, self.absorbed(-gradient), self.l1 * np.sign(theta))
