"""Nesterov's momentum."""

from typing import Any

from .momentum import Momentum


class Nesterov(Momentum):
    """Momentum that looks one update ahead, and so overshoots less (Nesterov, 1983).

    ``M = beta M + (1 - beta) g``, then ``w -= a (beta M + (1 - beta) g)``. PyTorch's and
    scikit-learn's rate is ours times ``1 - beta``.

    Parameters
    ----------
    beta : float in [0, 1), default=0.9
        How much of the average each update keeps.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer=Nesterov()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([2.])
    """

    name = "nesterov"

    def step(self, g: Any, state: tuple[Any, ...], t: float) -> tuple[Any, Any, tuple[Any, ...]]:
        (M,) = state
        M = self.beta * M + (1 - self.beta) * g
        # w -= a (beta M + (1 - beta) g)
        return self.beta * M + (1 - self.beta) * g, 1.0, (M,)

    def stability(self) -> float:
        return super().stability() / (1 + 2 * self.beta)
