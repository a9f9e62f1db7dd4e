"""The loop of ``optimizers/inner/column_sweeps.py``."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add_product, dot, dot_product, dot_squares, length
from .prox import prox_one


def stopping_fraction(gain: float, cost: float, tol: float) -> float:
    """How much of a first sweep's gain the last may still make.

    The model is only near J, so the nearer the minimum, the more accurately it is solved. The
    duality gap is about the root of a sweep's gain, so a gain of tol^2 is small enough.
    """
    return min(max(gain / cost, 1e-6, tol**2 * cost / (gain + 1e-300)), 1e-2)


def sweep_columns(
    penalty: Any, terms: Any, columns: Any, model: Any, w: Array, aim: Any, times: int
) -> tuple[float, bool]:
    """Update w in place, keeping the change in each row's derivative in place of the slopes.

    Row n has the Hessian diag(d) - d q', where q is empty unless the loss couples its outputs, and
    ``h_rows`` is its diagonal. With u the change in its scores, V keeps d * u and ``mixed`` q'u.

    Slow progress usually comes from a few short, correlated columns. So between full sweeps, only
    the columns that last gained the most for their length are visited. If it is still slow, each
    such round gets Nesterov's momentum, for as long as the next goes on the same way. Sweeps turn
    as they go, which momentum can feed, so it also ends when their moves grow.
    """
    (X, column_of, output_of), (cost, tol) = columns, aim
    g, start, l2, d, q, h_rows = model
    V, mixed, h = np.zeros(d.shape), np.zeros((1, d.shape[1])), l2.copy()
    gain, entries, enough, worthwhile = np.zeros(len(w)), np.ones(len(w)), 0.0, 0.0
    for i in range(len(w)):
        entries[i] += length(X, column_of[i])
        h[i] += dot_squares(X, column_of[i], h_rows, output_of[i])
    read, streak, least, calm = 0.0, 0, np.inf, True
    earlier, pushed = (w.copy(), V.copy(), mixed.copy()), w.copy()
    for sweep in range(times):
        full, progress = sweep % 5 == 0, 0.0
        if full and sweep >= 10:
            onwards = sweep > 15 and calm and (h * (w - pushed) * (w - earlier[0])).sum() > 0
            streak = streak + 1 if onwards else 0
            momentum = streak / (streak + 3)
            _push(w, earlier[0], momentum)
            _push(V.ravel(), earlier[1].ravel(), momentum)
            _push(mixed[0], earlier[2][0], momentum)
            pushed[:] = w
        for i in range(len(w)):
            if not full and gain[i] <= worthwhile * entries[i]:
                continue
            j, k, read = column_of[i], output_of[i], read + entries[i]
            slope = g[i] + l2[i] * (w[i] - start[i]) + dot(X, j, V, k)
            if len(q):
                slope -= dot_product(X, j, d, k, mixed)
            a = 1 / max(h[i], 1e-290)
            new = prox_one(penalty, terms, i, w[i] - a * slope * (h[i] > 0), a)
            move, w[i] = new - w[i], new
            gain[i] = h[i] * move**2
            progress += gain[i]
            if move != 0:
                add_product(X, j, move, d, k, V, k)
                if len(q):
                    add_product(X, j, move, q, k, mixed, 0)
        if sweep == 0:
            enough = max(progress * stopping_fraction(progress, cost, tol), 1e-22 * cost)
        if full and progress <= enough:
            return read / entries.sum(), True
        if full:
            least = min(least, progress)
            worthwhile, calm = progress / entries.sum(), progress <= 2 * least
    return read / entries.sum(), False


def _push(now: Array, earlier: Array, momentum: float) -> None:
    for i in range(len(now)):
        now[i], earlier[i] = now[i] + momentum * (now[i] - earlier[i]), now[i]
