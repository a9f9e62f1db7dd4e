"""Gradient descent with momentum."""

from typing import Any

from .update_rule import UpdateRule


class Momentum(UpdateRule):
    """Step along a running average of the gradients, in which zigzags cancel (Polyak, 1964).

    ``M = beta M + (1 - beta) g``, then ``w -= a M``. PyTorch and scikit-learn drop the
    ``1 - beta``, so their rate is ours times ``1 - beta``.

    Parameters
    ----------
    beta : float in [0, 1), default=0.9
        How much of the average each update keeps. 0 is plain SGD.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer=Momentum(beta=0.8)).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([2.])
    """

    name = "momentum"
    state = ("M",)

    def __init__(self, beta: float = 0.9) -> None:
        self.beta = beta

    def step(self, g: Any, state: tuple[Any, ...], t: float) -> tuple[Any, Any, tuple[Any, ...]]:
        (M,) = state
        M = self.beta * M + (1 - self.beta) * g
        # w -= a M
        return M, 1.0, (M,)

    def stability(self) -> float:
        return 2 * (1 + self.beta) / (1 - self.beta)
