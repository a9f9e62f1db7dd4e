"""Solve H x = g from products with H alone (Hestenes and Stiefel, 1952)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._typing import Array

Linear = Callable[[Array], Array]
#: Multiplies by an approximate inverse of H.
Preconditioner = Linear


class Solution(NamedTuple):
    x: Array
    steps: int
    #: The residual's size as a share of g's, both as the preconditioner measures them.
    error: float


def conjugate_gradients(
    times: Linear,
    g: Array,
    preconditioner: Linear,
    accuracy: float,
    max_steps: int,
    suffices: Callable[[Array, Array], bool] | None = None,
) -> Solution:
    """``rough_inverse`` is the preconditioner. Weights that it maps to 0 are held.

    ``suffices`` may declare x exact enough, given it and the residual.
    """
    x, residual, steps = np.zeros_like(g), g.copy(), 0
    if suffices and suffices(x, residual):
        return Solution(x, 0, 0.0)
    direction = preconditioner(residual)
    size = start = float(np.vdot(residual, direction))
    while size > accuracy**2 * start and steps < max_steps:
        product, steps = times(direction), steps + 1
        curvature = float(np.vdot(direction, product))
        if not curvature > 0:
            break
        x += size / curvature * direction
        product *= size / curvature
        residual -= product
        if suffices and suffices(x, residual):
            return Solution(x, steps, 0.0)
        steepest = preconditioner(residual)
        size, previous = float(np.vdot(residual, steepest)), size
        direction *= size / previous
        direction += steepest
    return Solution(x, steps, abs(size / start) ** 0.5 if start else 0.0)
