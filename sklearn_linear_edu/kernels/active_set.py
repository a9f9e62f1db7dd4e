"""The primal active-set method for a quadratic model with an L1 penalty or sign constraints.

With the signs of the weights fixed, |w_j| is linear, so one Newton step minimises the model. The
method alternates such steps with changes to the active set, which holds the weights that may be
non-zero (Nocedal and Wright, Numerical Optimization, 2006, section 16.5). These are the loops of
``optimizers/inner/active_factor.py``.

H is the loss's Hessian, and g is the gradient of the loss and the L2 term at the weights w.
``terms`` is (l1, l2, positive), each with an entry for each weight. ``factor`` is (R, order):
``order[:k]`` lists the k active weights, and R is upper triangular with R'R = H + diag(l2) over
them.
"""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add_to, delete_column, solve_transposed, solve_upper

#: A column that depends on the active ones would make R singular. So its squared pivot is kept
#: above this fraction of its own curvature.
LEAST_PIVOT = 1e-11
#: Along a path, the factor is rebuilt once the L2 term has fallen to the fraction STALE of its
#: value in the factor. With at most SMALL_FACTOR active weights, a new factor is cheap, so it is
#: rebuilt whenever that term falls.
STALE, SMALL_FACTOR = 0.8, 50
#: The method stops after this many rounds in a row that add no weight or barely move.
MOST_STALLED_ROUNDS = 4


def follow_path(
    H: Array, g: Array, w: Array, terms: Any, factor: Any, k: int, noise: float, path: Any
) -> int:
    """Minimise the model for each multiple of the penalty in turn, and return the last k.

    ``path`` holds the falling multiples, and an array that receives the weights for each. The
    factor is reused from one to the next. It then has a little too much L2, which only makes the
    steps a little short.
    """
    (multiples, found), l1, l2 = path, terms[0].copy(), terms[1].copy()
    made_at, scratch = multiples[0], (np.zeros((5, len(w))), np.zeros(len(w), np.bool_))
    for i in range(len(multiples)):
        has_l2 = False
        for j in range(len(w)):
            g[j] += (multiples[i] * terms[1][j] - l2[j]) * w[j]
            l1[j], l2[j] = multiples[i] * terms[0][j], multiples[i] * terms[1][j]
            has_l2 = has_l2 or (l2[j] > 0 and (l1[j] > 0 or terms[2][j]))
        if has_l2 and multiples[i] < made_at * (STALE if k > SMALL_FACTOR else 1.0):
            k, made_at = 0, multiples[i]
        k = minimize_model(H, g, w, (l1, l2, terms[2]), factor, k, noise, scratch)
        for j in range(len(w)):
            found[i, j] = w[j]
    return k


def minimize_model(
    H: Array, g: Array, w: Array, terms: Any, factor: Any, k: int, noise: float, scratch: Any
) -> int:
    """Minimise the model, update w, g and the factor in place, and return the new k.

    Each round goes to the minimum for the present signs. It then activates some of the zero weights
    that violate the optimality condition |g_j| <= l1_j by more than ``noise``.
    """
    (l1, l2, positive), (R, order), n = terms, factor, len(w)
    rows, waiting = scratch
    sign, before, slope, step, excess = rows[0], rows[1], rows[2], rows[3], rows[4]
    for j in range(n):
        nonsmooth = l1[j] > 0 or positive[j]
        waiting[j] = w[j] != 0 or not nonsmooth
        sign[j] = np.sign(w[j]) if nonsmooth else 0.0
    # Remove the weights that are now 0 from the factor. Those in ``waiting`` have yet to join it.
    for i in range(k - 1, -1, -1):
        if waiting[order[i]]:
            waiting[order[i]] = False
        else:
            k = _remove_from_factor(R, order, k, i)
    room, n_stalled, total_moved = 1 + k // 16, 0, 0.0
    for _ in range(100 + 10 * n):
        for j in range(n):
            if waiting[j]:
                k = _add_to_factor(H, l2, R, order, k, j, step)
            before[j], waiting[j] = w[j], False
        for i in range(k):
            slope[i] = g[order[i]] + l1[order[i]] * sign[order[i]]
        joined, k = k, _step_within_signs(R, order, k, w, sign, slope, step)
        moved = 0.0
        for j in range(n):
            if w[j] != before[j]:
                moved += (w[j] - before[j]) ** 2 * H[j, j]
                add_to(g, w[j] - before[j], H[j, :n])
                g[j] += l2[j] * (w[j] - before[j])
        # If most of the new weights stayed active, add twice as many next time, and otherwise half.
        room = 2 * room if 2 * (joined - k) < room else max(room // 2, 1)
        # ``excess`` is by how much each weight violates |g_j| <= l1_j, and ``worst`` is the
        # largest slope that is left among the active weights.
        for j in range(n):
            excess[j] = (-g[j] if positive[j] else abs(g[j])) - l1[j] * (1 + 1e-10) - noise
        worst = 0.0
        for i in range(k):
            j = order[i]
            excess[j], worst = 0.0, max(worst, abs(g[j] + l1[j] * sign[j]) - 1e-10 * l1[j])
        count = _select_violators(excess, g, room, waiting, sign)
        total_moved += moved
        n_stalled = 0 if count and moved > 1e-24 * total_moved else n_stalled + 1
        if n_stalled == MOST_STALLED_ROUNDS or (
            not count and worst <= noise
        ):  # a few more rounds remove rounding
            break
    return k


def _add_to_factor(H: Array, l2: Array, R: Array, order: Array, k: int, j: int, z: Array) -> int:
    """Append weight j to the Cholesky factor, and return the new k. z is scratch space."""
    # The new column of R is z with R'z = H[active, j], above sqrt(H_jj + l2_j - z'z).
    for i in range(k):
        z[i] = H[j, order[i]]
    solve_transposed(R, k, z)
    own = left = H[j, j] + l2[j]
    for i in range(k):
        R[i, k] = z[i]
        left -= z[i] ** 2
    R[k, k], order[k] = np.sqrt(max(left, LEAST_PIVOT * own + 1e-290)), j
    return k + 1


def _remove_from_factor(R: Array, order: Array, k: int, i: int) -> int:
    """Remove the i-th active weight from the factor, and return the new k."""
    delete_column(R, k, i)
    for later in range(i, k - 1):
        order[later] = order[later + 1]
    return k - 1


def _step_within_signs(
    R: Array, order: Array, k: int, w: Array, sign: Array, slope: Array, step: Array
) -> int:
    """Go to the minimum for the present signs, and return the new k.

    If a weight would change sign during Newton's step, we stop where it reaches 0, remove it from
    the active set, and solve again.
    """
    while k:
        # R'R step = -slope
        for i in range(k):
            step[i] = -slope[i]
        solve_transposed(R, k, step)
        solve_upper(R, k, step)
        length, leaving = 1.0, -1
        for i in range(k):
            if step[i] * sign[order[i]] < 0 and abs(w[order[i]]) <= length * abs(step[i]):
                length, leaving = abs(w[order[i]] / step[i]), i
        for i in range(k):
            w[order[i]] += length * step[i]
            slope[i] *= 1 - length
        if leaving < 0:
            break
        w[order[leaving]] = 0.0
        for i in range(leaving, k - 1):
            slope[i] = slope[i + 1]
        k = _remove_from_factor(R, order, k, leaving)
    return k


def _select_violators(excess: Array, g: Array, room: int, waiting: Array, sign: Array) -> int:
    """Mark up to ``room`` weights of greatest excess as waiting, and return their number.

    Each gets the sign opposite to its gradient, because moving that way lowers the model.
    """
    for count in range(room):
        best = 0
        for j in range(len(g)):
            best = j if excess[j] > excess[best] else best
        if not excess[best] > 0:
            return count
        waiting[best], sign[best], excess[best] = True, -np.sign(g[best]), 0.0
    return room
