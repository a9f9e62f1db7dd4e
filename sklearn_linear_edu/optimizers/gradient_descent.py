"""Gradient descent, on all rows or one at a time."""

from typing import Any

from .update_rule import UpdateRule


class GradientDescent(UpdateRule):
    """Step against the gradient: ``w -= a g``. By default g is the mean over all rows.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer=GradientDescent()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([2.])
    """

    name = "gd"
    default_batch_size: int | None = None

    def step(self, g: Any, state: tuple[Any, ...], t: float) -> tuple[Any, Any, tuple[Any, ...]]:
        # w -= a g
        return g, 1.0, state

    def stability(self) -> float:
        return 2.0


class SGD(GradientDescent):
    """Stochastic gradient descent: the same step, by default on one row at a time.

    Robbins and Monro, "A stochastic approximation method", 1951.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer=SGD()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([2.])
    """

    name = "sgd"
    default_batch_size = 1
