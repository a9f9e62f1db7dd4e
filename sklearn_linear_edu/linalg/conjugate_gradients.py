"""Solve H x = g from products with H alone (Hestenes and Stiefel, 1952)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._typing import Array

#: A linear map, given as a function from a vector to its product with the matrix.
Linear = Callable[[Array], Array]
#: Multiplies by an approximate inverse of H.
Preconditioner = Linear


class Solution(NamedTuple):
    x: Array
    steps: int
    #: The norm of the residual r = g - H x divided by that of g, where |r|^2 = r' M^-1 r and M^-1
    #: is the preconditioner.
    error: float


def conjugate_gradients(
    times: Linear,
    g: Array,
    preconditioner: Linear,
    accuracy: float,
    max_steps: int,
    suffices: Callable[[Array, Array], bool] | None = None,
) -> Solution:
    """Solve H x = g by preconditioned conjugate gradients, starting from x = 0.

    ``times`` multiplies by H, and ``preconditioner`` by an approximate inverse M^-1 of H. Entries
    that the preconditioner maps to 0 stay at 0. The loop ends once the relative residual is below
    ``accuracy``, or ``suffices(x, residual)`` is true, or after ``max_steps`` steps.

    See Nocedal and Wright, Numerical Optimization (2006), Algorithm 5.3. Below, r = g - H x is the
    residual and p is the search direction.
    """
    x, residual, steps = np.zeros_like(g), g.copy(), 0
    if suffices and suffices(x, residual):
        return Solution(x, 0, 0.0)
    direction = preconditioner(residual)
    size = start = float(np.vdot(residual, direction))
    while size > accuracy**2 * start and steps < max_steps:
        product = times(direction)
        steps += 1
        curvature = float(np.vdot(direction, product))
        if not curvature > 0:
            break
        # a = r' M^-1 r / p'H p;  x <- x + a p;  r <- r - a H p
        x += size / curvature * direction
        product *= size / curvature
        residual -= product
        if suffices and suffices(x, residual):
            return Solution(x, steps, 0.0)
        # p <- M^-1 r + b p, where b is the new r' M^-1 r divided by the previous one.
        preconditioned = preconditioner(residual)
        size, previous = float(np.vdot(residual, preconditioned)), size
        direction *= size / previous
        direction += preconditioned
    return Solution(x, steps, abs(size / start) ** 0.5 if start else 0.0)
