"""RMSprop."""

from typing import Any

import numpy as np

from .update_rule import UpdateRule


class RMSprop(UpdateRule):
    """Adagrad that forgets old gradients, so its steps do not die out (Tieleman and Hinton, 2012).

    ``S = gamma S + (1 - gamma) g^2``, then ``w -= a g / sqrt(S + eps)``. PyTorch puts eps outside
    the root. On minibatches it settles beside the minimum at any rate, since S follows g.

    Parameters
    ----------
    gamma : float in [0, 1), default=0.9
        How much of S each update keeps.
    eps : float, default=1e-8
        Keeps the denominator above 0.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer=RMSprop()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([2.])
    """

    name = "rmsprop"
    state = ("S",)
    unit_rate = 0.1

    def __init__(self, gamma: float = 0.9, eps: float = 1e-8) -> None:
        self.gamma = gamma
        self.eps = eps

    def step(self, g: Any, state: tuple[Any, ...], t: float) -> tuple[Any, Any, tuple[Any, ...]]:
        (S,) = state
        S = self.gamma * S + (1 - self.gamma) * g * g
        # w -= a g / sqrt(S + eps)
        return g, 1 / np.sqrt(S + self.eps), (S,)
