"""Cyclic coordinate descent on a quadratic model, for ``optimizers/inner/column_sweeps.py``."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add_product, dot, dot_product, dot_squares, length
from .prox import prox_one


def stopping_fraction(gain: float, cost: float, tol: float) -> float:
    """Return the fraction of the first sweep's decrease, ``gain``, at which sweeps may stop.

    The model only approximates the cost, so we solve it loosely at first, and more accurately near
    the minimum. The duality gap is about the square root of a sweep's relative decrease, so a
    decrease of tol^2 times the cost is always small enough.
    """
    return min(max(gain / cost, 1e-6, tol**2 * cost / (gain + 1e-300)), 1e-2)


def sweep_columns(
    penalty: Any, terms: Any, columns: Any, model: Any, w: Array, aim: Any, times: int
) -> tuple[float, bool]:
    """Update w in place. Return the work done, in full sweeps, and whether the sweeps converged.

    Row n has the Hessian diag(d) - d q', where q is empty unless the loss couples its outputs, and
    ``h_rows`` is its diagonal. With u the change in the row's scores, V holds d * u and ``mixed``
    holds q'u. A weight's slope then takes only a product with its own column.

    Slow progress usually comes from a few correlated columns with few entries. So between full
    sweeps, we visit only the columns that last gave the most decrease for each stored entry. If
    progress is still slow, we add Nesterov's momentum before each full sweep. The momentum restarts
    when the sweeps turn against it, or when their moves grow (as in O'Donoghue and Candes, 2015).
    """
    (X, column_of, output_of), (cost, tol) = columns, aim
    g, start, l2, d, q, h_rows = model
    V, mixed, h = np.zeros(d.shape), np.zeros((1, d.shape[1])), l2.copy()
    gain = np.zeros(len(w))  # the decrease at each weight's last visit
    entries = np.ones(len(w))  # the work of one visit
    enough, worthwhile = 0.0, 0.0
    for i in range(len(w)):
        entries[i] += length(X, column_of[i])
        h[i] += dot_squares(X, column_of[i], h_rows, output_of[i])
    entries_read, streak, least, is_stable = 0.0, 0, np.inf, True
    earlier, extrapolated = (w.copy(), V.copy(), mixed.copy()), w.copy()
    for sweep in range(times):
        full, progress = sweep % 5 == 0, 0.0
        if full and sweep >= 10:
            keeps_direction = (
                sweep > 15 and is_stable and (h * (w - extrapolated) * (w - earlier[0])).sum() > 0
            )
            streak = streak + 1 if keeps_direction else 0
            momentum = streak / (streak + 3)
            _extrapolate(w, earlier[0], momentum)
            _extrapolate(V.ravel(), earlier[1].ravel(), momentum)
            _extrapolate(mixed[0], earlier[2][0], momentum)
            extrapolated[:] = w
        for i in range(len(w)):
            if not full and gain[i] <= worthwhile * entries[i]:
                continue
            j, k, entries_read = column_of[i], output_of[i], entries_read + entries[i]
            slope = g[i] + l2[i] * (w[i] - start[i]) + dot(X, j, V, k)
            if len(q):
                slope -= dot_product(X, j, d, k, mixed)
            # w_i <- prox(w_i - slope / h_i), with the step a = 1 / h_i.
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
            return entries_read / entries.sum(), True
        if full:
            least = min(least, progress)
            worthwhile, is_stable = progress / entries.sum(), progress <= 2 * least
    return entries_read / entries.sum(), False


def _extrapolate(now: Array, earlier: Array, momentum: float) -> None:
    """Set now <- now + momentum (now - earlier), and keep the old ``now`` in ``earlier``."""
    for i in range(len(now)):
        now[i], earlier[i] = now[i] + momentum * (now[i] - earlier[i]), now[i]
