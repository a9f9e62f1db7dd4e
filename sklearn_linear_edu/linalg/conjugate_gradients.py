"""Solve H x = g from products with H alone (Hestenes and Stiefel, 1952)."""

from collections.abc import Callable

import numpy as np

from .._typing import Array


def conjugate_gradients(
    times: Callable[[Array], Array], g: Array, inverse: Array, accuracy: float, max_steps: int
) -> tuple[Array, bool]:
    """x, and whether ``accuracy`` was reached. ``inverse`` is 1 / diag(H), or 0 where held."""
    x, residual = np.zeros_like(g), g * (inverse > 0)
    direction = inverse * residual
    size = start = (residual * direction).sum()
    for _ in range(max_steps):
        if size <= accuracy**2 * start:
            break
        product = times(direction)
        curvature = (direction * product).sum()
        if curvature <= 0:
            break
        x += size / curvature * direction
        residual -= size / curvature * product
        size, previous = (inverse * residual**2).sum(), size
        direction = inverse * residual + size / previous * direction
    return x, bool(size <= accuracy**2 * start)
