"""The loops of ``optimizers/inner/active_factor.py``."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add_to, delete_column, solve_transposed, solve_upper

#: That trace, as a share of the column's own curvature.
TRACE = 1e-11
#: Along a path, the factor is made anew once the L2 term has fallen to this share, or if
#: it has so few weights that this is cheap.
STALE, CHEAP = 0.8, 50


def follow_path(
    H: Array, g: Array, w: Array, terms: Any, factor: Any, k: int, noise: float, path: Any
) -> int:
    """A factor made with a little more L2 than there now is gives steps that are a little short."""
    (multiples, found), l1, l2 = path, terms[0].copy(), terms[1].copy()
    made_at, scratch = multiples[0], (np.zeros((5, len(w))), np.zeros(len(w), np.bool_))
    for i in range(len(multiples)):
        has_l2 = False
        for j in range(len(w)):
            g[j] += (multiples[i] * terms[1][j] - l2[j]) * w[j]
            l1[j], l2[j] = multiples[i] * terms[0][j], multiples[i] * terms[1][j]
            has_l2 = has_l2 or (l2[j] > 0 and (l1[j] > 0 or terms[2][j]))
        if has_l2 and multiples[i] < made_at * (STALE if k > CHEAP else 1.0):
            k, made_at = 0, multiples[i]
        k = minimize_model(H, g, w, (l1, l2, terms[2]), factor, k, noise, scratch)
        for j in range(len(w)):
            found[i, j] = w[j]
    return k


def minimize_model(
    H: Array, g: Array, w: Array, terms: Any, factor: Any, k: int, noise: float, scratch: Any
) -> int:
    """Each round goes to the minimum for the present signs, and then lets some zeros in."""
    (l1, l2, positive), (R, order), n = terms, factor, len(w)
    rows, waiting = scratch
    sign, before, slope, step, excess = rows[0], rows[1], rows[2], rows[3], rows[4]
    for j in range(n):
        nonsmooth = l1[j] > 0 or positive[j]
        waiting[j] = w[j] != 0 or not nonsmooth
        sign[j] = np.sign(w[j]) if nonsmooth else 0.0
    for i in range(k - 1, -1, -1):
        if waiting[order[i]]:
            waiting[order[i]] = False
        else:
            k = _leave(R, order, k, i)
    room, idle, in_all = 1 + k // 16, 0, 0.0
    for _ in range(100 + 10 * n):
        for j in range(n):
            if waiting[j]:
                k = _join(H, l2, R, order, k, j, step)
            before[j], waiting[j] = w[j], False
        for i in range(k):
            slope[i] = g[order[i]] + l1[order[i]] * sign[order[i]]
        joined, k = k, _walk(R, order, k, w, sign, slope, step)
        moved = 0.0
        for j in range(n):
            if w[j] != before[j]:
                moved += (w[j] - before[j]) ** 2 * H[j, j]
                add_to(g, w[j] - before[j], H[j, :n])
                g[j] += l2[j] * (w[j] - before[j])
        # The more of them stayed, the more are let in.
        room = 2 * room if 2 * (joined - k) < room else max(room // 2, 1)
        for j in range(n):  # by how much each zero's slope exceeds what its kink holds
            excess[j] = (-g[j] if positive[j] else abs(g[j])) - l1[j] * (1 + 1e-10) - noise
        worst = 0.0
        for i in range(k):
            j = order[i]
            excess[j], worst = 0.0, max(worst, abs(g[j] + l1[j] * sign[j]) - 1e-10 * l1[j])
        count = _invite(excess, g, room, waiting, sign)
        in_all, idle = in_all + moved, 0 if count and moved > 1e-24 * in_all else idle + 1
        if idle == 4 or (not count and worst <= noise):  # a few more rounds remove rounding
            break
    return k


def _join(H: Array, l2: Array, R: Array, order: Array, k: int, j: int, z: Array) -> int:
    for i in range(k):
        z[i] = H[j, order[i]]
    solve_transposed(R, k, z)
    own = left = H[j, j] + l2[j]
    for i in range(k):
        R[i, k] = z[i]
        left -= z[i] ** 2
    R[k, k], order[k] = np.sqrt(max(left, TRACE * own + 1e-290)), j
    return k + 1


def _leave(R: Array, order: Array, k: int, i: int) -> int:
    delete_column(R, k, i)
    for later in range(i, k - 1):
        order[later] = order[later + 1]
    return k - 1


def _walk(R: Array, order: Array, k: int, w: Array, sign: Array, slope: Array, step: Array) -> int:
    """Follow Newton's step to each zero in turn. The weight that gets there leaves."""
    while k:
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
        k = _leave(R, order, k, leaving)
    return k


def _invite(excess: Array, g: Array, room: int, waiting: Array, sign: Array) -> int:
    """Mark those of greatest excess, at most ``room`` of them, with the sign that lowers J."""
    for count in range(room):
        best = 0
        for j in range(len(g)):
            best = j if excess[j] > excess[best] else best
        if not excess[best] > 0:
            return count
        waiting[best], sign[best], excess[best] = True, -np.sign(g[best]), 0.0
    return room
