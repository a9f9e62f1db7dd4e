"""Minimise a quadratic model of J plus the L1 term, the inner problem of Newton's method.

    g'(w - w0) + (w - w0)' H (w - w0) / 2 + sum_j l1_j |w_j|

Coordinate descent finds which weights are non-zero, and their signs. With those fixed the L1 term
is linear, and one linear solve finishes what would take coordinate descent thousands of sweeps.
"""

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point
from ..objective.hessian import Hessian, independent_parts
from ..objective.penalty import Penalty


def newton_step(J: Objective, point: Point, mask: Array) -> Array:
    """The step to the model's minimum, moving only the weights in ``mask``."""
    step, noise = np.zeros(J.shape), J.weak_noise(point)
    for part, H in independent_parts(J, point.theta, mask):
        g, w = point.gradient[part], point.theta[part]
        if J.penalty.smooth:
            step[part] = -H.factor.solve(g, noise)
        else:
            step[part] = _minimize(H, g, w, J.penalty.take(np.nonzero(part)[1]), noise) - w
    return step


def _minimize(H: Hessian, g: Array, start: Array, penalty: Penalty, noise: float) -> Array:
    from ..kernels.sweeps import sweep_gram

    w, slope = start.copy(), g.copy()
    first = (penalty.smallest_subgradient(w, g) ** 2).sum()
    for _ in range(50):
        signs = np.sign(w)
        sweep_gram(
            H.matrix, slope, w, (penalty.l1, penalty.positive), 10 + len(w) // 50, 1e-7 * first
        )
        w = _solve_with_signs(H, g, start, w, penalty, noise)
        slope = g + H.times(w - start)
        held = (w == 0) & penalty.kinked
        released = np.abs(penalty.smallest_subgradient(w, slope))[held] > noise
        if not released.any() or np.array_equal(signs, np.sign(w)):
            break
    return w


def _solve_with_signs(
    H: Hessian, g: Array, start: Array, w: Array, penalty: Penalty, noise: float
) -> Array:
    """Go to the minimum for the present signs. A weight that reaches 0 on the way stays there."""
    while (active := (w != 0) | ~penalty.kinked).any():
        factor, l1_slope = H.factor_over(active), penalty.l1 * np.sign(w)
        slope = g + H.times(w - start)
        # Where columns are dependent, the L1 term may fall along a line with no curvature.
        step, reach = np.zeros_like(w), np.inf
        step[active] = -(factor.scale**2) * factor.unsolved(l1_slope[active])
        if not (step * l1_slope < 0).any():
            step[active], reach = -factor.solve((slope + l1_slope)[active], noise), 1.0
        with np.errstate(all="ignore"):
            to_zero = np.where(penalty.kinked & (step * w < 0), -w / step, np.inf)
        if to_zero.min() >= reach:
            return w + step
        # Stop at the first zero, unless it is better to go all the way and zero all that cross.
        moves = [np.where(to_zero <= t, -w, t * step) for t in (to_zero.min(), 1.0)]
        rises = [(slope + l1_slope + H.times(move) / 2) @ move for move in moves]
        w = w + moves[bool(reach == 1 and factor.lower is not None and rises[1] < rises[0])]
    return w
