"""The exact minimum of the quadratic model, from its Hessian in float64.

For a smooth penalty that is one linear solve. Otherwise, sweeps of coordinate descent get near the
minimum. They slow down where columns are alike, so a method that solves linear systems finishes:
the active-set method for L1, and the method of multipliers for any other penalty. A user's
separable penalty tries the active-set method first, on the model of ``local_elastic_net.py``.

The active-set method has two implementations. ``active_factor.py`` updates one Cholesky factor,
which is fast but loses accuracy if H is nearly singular. ``active_set.py`` factors anew, by an SVD
if need be, which is accurate but slow. So the first makes a guess, and the second finishes.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from ..._typing import Array
from ...objective.cost import Objective
from ...objective.elastic_net import ElasticNet
from ...objective.hessian import Hessian, independent_parts
from ...objective.point import Point
from ...objective.regularizer import Regularizer
from ...objective.rounding import null_direction_noise
from ..cd import sweeps
from .active_factor import ActiveFactor
from .active_set import solve_with_signs
from .local_elastic_net import is_exact_at, local_elastic_net
from .multipliers import by_multipliers
from .softmax_shift import best_shifted

#: The most Newton steps that follow the method of multipliers. They converge quadratically.
ACTIVE_SET_STEPS = 3


def exact_step(J: Objective, point: Point, mask: Array | None = None) -> Array:
    """The step to the model's minimum, moving only the weights in ``mask`` if one is given."""
    step, noise = np.zeros(J.shape), null_direction_noise(J, point)
    # H has a diagonal block for each output, or a single block if J couples its outputs.
    for part, H in independent_parts(J, point, np.ones(J.shape, bool) if mask is None else mask):
        g, w = point.gradient[part], point.theta[part]
        if J.penalty.smooth:
            # H d = -g
            step[part] = -H.factor.solve(g, noise)
        else:
            step[part] = _proximal_minimum(H, g, w, J.penalty.take(part[1]), noise) - w
    if len(J.null_directions) and not J.penalty.smooth and J.penalty.l1 is not None:
        # Under L1, a column's softmax weights are best shifted until their median is 0. The
        # active-set method overlooks that for a column whose penalty is tiny beside the others'.
        w = point.theta + step
        overlooked = (J.penalty.l2 == 0) & w.all(axis=0) & (np.sign(w).sum(axis=0) != 0)
        shifted = best_shifted(J.penalty, w, np.ones(J.shape, bool))
        step[:, overlooked] = (shifted - point.theta)[:, overlooked]
    return step


def _proximal_minimum(
    H: Hessian, g: Array, start: Array, penalty: Regularizer, noise: float
) -> Array:
    """The w that minimises g'(w - start) + (w - start)' H (w - start) / 2 + penalty(w)."""
    if penalty.l1 is not None:
        return _by_active_sets(H, g, start, cast(ElasticNet, penalty), noise)
    # If the penalty is made of lines and parabolas, a local elastic net is likely to be exact.
    if not penalty.non_separable and (near := local_elastic_net(penalty, start, g)):
        w = _by_active_sets(H.plus_diagonal(near.l2), g + near.l2 * start, start, near, noise)
        if is_exact_at(penalty, near, w, g + H.times(w - start)):
            return w
    w, slope = start.copy(), g.copy()
    sweeps(penalty, H.matrix, slope, w, times=5)
    w = by_multipliers(H.matrix, g, start, w, penalty)
    return _newton_on_active_set(H, g, start, w, penalty, noise)


def improved_step(J: Objective, point: Point, mask: Array, step: Array) -> Array:
    """Improve a step of the weights in ``mask``, by Newton's method on those it leaves non-zero."""
    step, noise = step.copy(), null_direction_noise(J, point)
    for part, H in independent_parts(J, point, mask):
        g, start, penalty = point.gradient[part], point.theta[part], J.penalty.take(part[1])
        step[part] = _newton_on_active_set(H, g, start, start + step[part], penalty, noise) - start
    return step


def _newton_on_active_set(
    H: Hessian, g: Array, start: Array, w: Array, penalty: Regularizer, noise: float
) -> Array:
    """Improve w by Newton's method on the weights that are not 0, where the penalty is smooth.

    The method of multipliers works on the matrix H, whose smallest eigenvalues may be lost to
    rounding. These steps factor H from the rows if need be, and so can still see them.
    """
    by_column = -1, len(penalty.l2)  # a user's non-separable penalty needs the weights as a matrix
    for _ in range(ACTIVE_SET_STEPS):
        slope = g + H.times(w - start)
        known = penalty.with_known_slope(w.reshape(by_column), slope.reshape(by_column))
        active, penalty_slope = map(np.ravel, known)
        if not active.any():
            break
        factor, step = H.factor_over(active, penalty.curvature_root(w)), np.zeros_like(w)
        step[active] = -factor.solve((slope + penalty_slope)[active], noise)
        for length in 0.25 ** np.arange(8):
            move = penalty.clip(w + length * step) - w
            if (slope + H.times(move) / 2) @ move + penalty.nonsmooth_change(w, move) < 0:
                break
        else:
            break
        w = w + move
    return w


def _first_guess(H: Hessian, g: Array, start: Array, penalty: Regularizer, noise: float) -> Array:
    """Weights near the minimum, from one Cholesky factor that is updated as the active set changes.

    That spares the exact method most of its factorisations, which on hard data are SVDs.
    """
    w, without_l2 = start.copy(), replace(penalty, l2=np.zeros(len(start)))  # H has the L2 term
    # With far more weights in use than rows, the factor can overflow. Such a guess is dropped.
    with np.errstate(over="ignore", invalid="ignore"):
        ActiveFactor().minimize(H.matrix, g.copy(), w, without_l2, noise)
        step = w - start
        change = (g + H.times(step) / 2) @ step + penalty.nonsmooth_change(start, step)
    return w if change < 0 else start


def _by_active_sets(H: Hessian, g: Array, start: Array, penalty: ElasticNet, noise: float) -> Array:
    """Sweeps find which weights are non-zero, and their signs. With those, L1 is linear."""
    # With few weights, factoring anew is so cheap that a guess would save no time.
    is_small = len(start) <= ActiveFactor.SMALL
    guess = start if is_small else _first_guess(H, g, start, penalty, noise)
    w, slope = guess.copy(), g + H.matrix @ (guess - start)
    first = (penalty.smallest_subgradient(start, g) ** 2).sum()
    for _ in range(50):
        signs = np.sign(w)
        sweeps(penalty, H.matrix, slope, w, times=10 + len(w) // 50, enough=1e-7 * first)
        w = solve_with_signs(H, g, start, w, penalty, noise)
        slope = g + H.times(w - start)
        held = (w == 0) & penalty.nonsmooth
        released = np.abs(penalty.smallest_subgradient(w, slope))[held] > noise
        if not released.any() or np.array_equal(signs, np.sign(w)):
            break
    return w
