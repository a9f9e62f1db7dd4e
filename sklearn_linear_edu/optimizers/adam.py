"""Adam."""

from typing import Any

import numpy as np

from .update_rule import UpdateRule


class Adam(UpdateRule):
    """Momentum's direction with RMSprop's scale, both corrected for starting at 0.

    ``M`` averages g and ``S`` averages g^2. With ``M^ = M / (1 - beta1^t)`` and
    ``S^ = S / (1 - beta2^t)``, the step is ``w -= a M^ / (sqrt(S^) + eps)``, as in PyTorch.
    Kingma and Ba, "Adam: a method for stochastic optimization", 2015.

    Parameters
    ----------
    beta1, beta2 : float in [0, 1), default=0.9 and 0.999
        How much of M, and of S, each update keeps.
    eps : float, default=1e-8
        Keeps the denominator above 0.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer=Adam(beta1=0.8)).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([2.])
    """

    name = "adam"
    state = ("M", "S")
    unit_rate = 0.1

    def __init__(self, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8) -> None:
        self.beta1 = beta1
        self.beta2 = beta2
        self.eps = eps

    def step(self, g: Any, state: tuple[Any, ...], t: float) -> tuple[Any, Any, tuple[Any, ...]]:
        M, S = state
        M = self.beta1 * M + (1 - self.beta1) * g
        S = self.beta2 * S + (1 - self.beta2) * g * g
        M_hat = M / (1 - self.beta1**t)
        S_hat = S / (1 - self.beta2**t)
        # w -= a M^ / (sqrt(S^) + eps)
        return M_hat, 1 / (np.sqrt(S_hat) + self.eps), (M, S)
