"""The active-set method for a quadratic with an L1 term.

With the signs of the weights fixed the L1 term is linear, and one linear solve finishes what would
take coordinate descent thousands of sweeps.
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
    """Go to the minimum for the present signs. A weight that reaches 0 on the way stays there."""
    while (active := (w != 0) | ~penalty.nonsmooth).any():
        factor, l1_slope = H.factor_over(active), penalty.l1 * np.sign(w)
        if factor.singular:
            slid = _slide(factor, w[active], l1_slope[active], penalty.nonsmooth[active])
            if (slid[penalty.nonsmooth[active]] == 0).any():
                w = w.copy()
                w[active] = slid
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
        walk = np.zeros_like(w)
        walk[active] = _walk(factor, w[active], step[active], penalty.nonsmooth[active]) - w[active]
        w = w + min(first, walk, key=rise)
    return w


def _rise(H: Hessian, slope: Array, move: Array) -> float:
    return float((slope + H.times(move) / 2) @ move)


def _time_to_zero(w: Array, step: Array, nonsmooth: Array) -> Array:
    return np.divide(-w, step, out=np.full(len(w), np.inf), where=nonsmooth & (step * w < 0))


def _walk(factor: Factor, w: Array, step: Array, nonsmooth: Array) -> Array:
    """Follow the step to each zero in turn, and bend it there so that the weight stays 0.

    Holding weight j takes v v' from H^-1, where v is its column j, scaled. So no bend needs a new
    factorisation.
    """
    held = np.empty((0, len(w)))
    while (to_zero := _time_to_zero(w, step, nonsmooth)).min() < 1:
        j, t = int(to_zero.argmin()), to_zero.min()
        w, step = np.where(to_zero <= t, 0.0, w + t * step), (1 - t) * step
        column = factor.solve(np.eye(1, len(w), j)[0])
        v = column - held[:, j] @ held
        if factor.singular or not v[j] > 1e-13 * column[j]:
            return w
        step = np.where(nonsmooth & (w == 0), 0.0, step - step[j] / v[j] * v)
        held = np.vstack([held, v / np.sqrt(v[j])])
    return w + step


def _slide(factor: Factor, w: Array, l1_slope: Array, nonsmooth: Array) -> Array:
    """Where columns are dependent, lower the L1 term along lines with no curvature.

    Each line ends where a weight reaches 0. The projection onto the lines that leave it there
    follows from the last one, so a single factorisation serves them all.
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
