"""The active-set method for a quadratic with an L1 term (Osborne, Presnell and Turlach, 2000).

With the signs of the weights fixed, the L1 term is linear. One linear solve then finishes what
could take coordinate descent thousands of sweeps.
"""

from functools import partial

import numpy as np

from ..._typing import Array
from ...linalg.factor import Factor
from ...objective.elastic_net import ElasticNet
from ...objective.hessian import Hessian


def solve_with_signs(
    H: Hessian, g: Array, start: Array, w: Array, penalty: ElasticNet, noise: float
) -> Array:
    """Return the minimum over the weights that have the signs of w.

    The quadratic has the Hessian H, and the gradient g at ``start``. A weight that reaches 0 on the
    way leaves the active set and stays at 0.
    """
    while (active := (w != 0) | ~penalty.nonsmooth).any():
        factor, l1_slope = H.factor_over(active), penalty.l1 * np.sign(w)
        if factor.singular:
            moved = _descend_in_null_space(
                factor, w[active], l1_slope[active], penalty.nonsmooth[active]
            )
            if (moved[penalty.nonsmooth[active]] == 0).any():
                w = w.copy()
                w[active] = moved
                continue
        slope, step = g + H.times(w - start), np.zeros_like(w)
        step[active] = -factor.solve((slope + l1_slope)[active], noise)
        to_zero = _time_to_zero(w, step, penalty.nonsmooth)
        if to_zero.min() >= 1:
            return w + step
        # Stop at the first zero, unless it is better to go further and zero all that cross.
        rise = partial(_rise, H, slope + l1_slope)
        first, whole = (np.where(to_zero <= t, -w, t * step) for t in (to_zero.min(), 1.0))
        if factor.lower is not None and rise(whole) < rise(first):
            w = w + whole
            continue
        corrected = np.zeros_like(w)
        corrected[active] = (
            _follow_with_zeros_fixed(factor, w[active], step[active], penalty.nonsmooth[active])
            - w[active]
        )
        w = w + min(first, corrected, key=rise)
    return w


def _rise(H: Hessian, slope: Array, move: Array) -> float:
    """Return the change in the quadratic for this move: slope'move + move'H move / 2."""
    return float((slope + H.times(move) / 2) @ move)


def _time_to_zero(w: Array, step: Array, nonsmooth: Array) -> Array:
    """Return the step length at which each L1-penalised weight reaches 0, or infinity."""
    return np.divide(-w, step, out=np.full(len(w), np.inf), where=nonsmooth & (step * w < 0))


def _follow_with_zeros_fixed(factor: Factor, w: Array, step: Array, nonsmooth: Array) -> Array:
    """Follow the step, and whenever a weight reaches 0, fix it there and correct the step.

    Fixing weight j subtracts v v' / v_j from H^-1, where v is column j of the present inverse. So
    no correction needs a new factorisation.
    """
    downdates = np.empty((0, len(w)))
    while (to_zero := _time_to_zero(w, step, nonsmooth)).min() < 1:
        j, t = int(to_zero.argmin()), to_zero.min()
        w, step = np.where(to_zero <= t, 0.0, w + t * step), (1 - t) * step
        column = factor.solve(np.eye(1, len(w), j)[0])
        v = column - downdates[:, j] @ downdates
        if factor.singular or not v[j] > 1e-13 * column[j]:
            return w
        step = np.where(nonsmooth & (w == 0), 0.0, step - step[j] / v[j] * v)
        downdates = np.vstack([downdates, v / np.sqrt(v[j])])
    return w + step


def _descend_in_null_space(factor: Factor, w: Array, l1_slope: Array, nonsmooth: Array) -> Array:
    """Lower the L1 term within the null space of H, which exists if columns are dependent.

    Each move follows the projected negative gradient until a weight reaches 0. A rank-one update of
    the projection ``flat`` then keeps that weight at 0, so one factorisation serves all the moves.
    """
    flat = np.eye(len(w)) - factor.basis.T @ factor.basis
    slope = factor.scale * l1_slope
    for _ in range(len(w) - len(factor.basis)):
        along = flat @ slope
        step = -factor.scale * along
        to_zero = _time_to_zero(w, step, nonsmooth)
        j = to_zero.argmin()
        if to_zero[j] == np.inf or np.abs(along).max() <= 1e-9 * np.abs(slope).max():
            break
        w = np.where((to_zero <= to_zero[j]) | (nonsmooth & (w == 0)), 0.0, w + to_zero[j] * step)
        if flat[j, j] < 1e-6:  # the update would be mostly rounding
            break
        flat -= np.outer(flat[j], flat[j] / flat[j, j])
    return w
