"""Adagrad."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._typing import Array
from ..objective.cost import Objective
from ..objective.curvature import largest_curvature
from .base import Steps
from .schedules import Pace
from .update_rule import UpdateRule


class Adagrad(UpdateRule):
    """Give each weight a rate that falls with its past gradients (Duchi, Hazan and Singer, 2011).

    With gradient g and learning rate a, an update is ``S += g^2``, then
    ``w -= a g / sqrt(S + eps)``. So S sums each weight's squared gradients.
    PyTorch puts eps outside the root.

    Parameters
    ----------
    eps : float, default=1e-8
        Keeps the denominator above 0.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer=Adagrad()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([2.])
    """

    name = "adagrad"
    state = ("S",)
    unit_rate = 1.0

    def __init__(self, eps: float = 1e-8) -> None:
        self.eps = eps

    def step(self, g: Any, state: tuple[Any, ...], t: float) -> tuple[Any, Any, tuple[Any, ...]]:
        (S,) = state
        S = S + g * g
        # w -= a g / sqrt(S + eps)
        return g, 1 / np.sqrt(S + self.eps), (S,)

    def initial_state(self, J: Objective, steps: Steps) -> dict[str, Array]:
        if not steps.rows_seen or self.takes_rate(steps):
            return super().initial_state(J, steps)
        # From S = 0 the first step has full length, which would ruin weights already fitted. So S
        # starts where a batch moves the weights in proportion to its fraction of all the rows seen.
        size = self.batch_size(J, steps)
        damping = self.automatic_rate(J, size) * largest_curvature(J) * (1 + steps.rows_seen / size)
        return {"S": np.full(J.shape, damping**2)}

    def pace(self, J: Objective, steps: Steps, past: dict[str, Any] | None) -> Pace:
        pace = super().pace(J, steps, past)
        # On a stream the rate is not cut at plateaus, and S grows slowly once the residuals are
        # small compared with y. The steps would stay noisy, so we use a quarter of the rate.
        gentle = steps.streaming and J.is_least_squares and not self.takes_rate(steps)
        return replace(pace, rate=pace.rate / 4) if gentle else pace

    def adapts(self, steps: Steps, steady: bool) -> bool:
        # Adagrad's steps shrink by themselves, so a stream needs no further cuts in the rate.
        streaming = steps.streaming and steps.schedule == "auto"
        return super().adapts(steps, steady) and not streaming
