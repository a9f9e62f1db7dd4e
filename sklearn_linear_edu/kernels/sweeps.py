"""Sweeps of coordinate descent on a quadratic with an L1 penalty.

Along one coordinate, with slope g and curvature h, the minimum is shrink(w - g / h, l1 / h).
Both kernels update w in place. A sweep's progress is the sum of h * move^2.
"""

from typing import Any

import numpy as np

from .._typing import Array
from .jit import inlined, kernel
from .lines import dot, entry, positions
from .scalar import shrink


@kernel
def gather(H: Array, rows: Array, columns: Array) -> Array:
    """H[rows][:, columns], without the copy in between."""
    block = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        for j in range(len(columns)):
            block[i, j] = H[np.uint64(rows[i]), np.uint64(columns[j])]
    return block


@kernel
def sweep_gram(H: Array, g: Array, w: Array, penalty: Any, sweeps: int, enough: float) -> None:
    """Descend with the Hessian H at hand, keeping the slopes g up to date."""
    l1, positive = penalty
    for _ in range(sweeps):
        progress = 0.0
        for j in range(len(w)):
            h = H[j, j]
            new = shrink(w[j] - g[j] / h, l1[j] / h, positive[j]) if h > 0 else w[j]
            move = new - w[j]
            if move != 0:
                w[j] = new
                progress += h * move**2
                for i in range(len(w)):
                    g[i] += move * H[j, i]
        if progress <= enough:
            return


@kernel
def sweep_columns(columns: Any, model: Any, w: Array, penalty: Any, cost: float) -> None:
    """Descend without forming the Hessian, keeping the change in each row's derivative instead.

    Row n has the Hessian diag(d) - d q', where q is empty unless the loss couples its outputs, and
    ``h_rows`` is its diagonal. With u the change in its scores, V keeps d * u and ``mixed`` q'u.

    Slow progress usually comes from a few short, correlated columns. So between full sweeps, only
    the columns that last gained the most for their length are visited. The model is only near J,
    so the nearer the minimum, the more accurately it is solved.
    """
    X, column_of, output_of = columns
    g, start, d, q, h_rows = model
    l1, l2, positive = penalty
    V, mixed, h = np.zeros(d.shape), np.zeros(d.shape[1]), l2.copy()
    gain, length, enough, worthwhile = np.zeros(len(w)), np.ones(len(w)), 0.0, 0.0
    for i in range(len(w)):
        length[i] += len(positions(X, column_of[i]))
        h[i] += _curvature(X, column_of[i], h_rows, output_of[i])
    for sweep in range(2000):
        full, progress = sweep % 5 == 0, 0.0
        for i in range(len(w)):
            if not full and gain[i] <= worthwhile * length[i]:
                continue
            j, k = column_of[i], output_of[i]
            slope = g[i] + l2[i] * (w[i] - start[i]) + dot(X, j, V, k)
            if len(q):
                for p in positions(X, j):
                    n, x = entry(X, j, p)
                    slope -= x * d[k, n] * mixed[n]
            new = shrink(w[i] - slope / h[i], l1[i] / h[i], positive[i]) if h[i] > 0 else w[i]
            move, w[i] = new - w[i], new
            gain[i] = h[i] * move**2
            progress += gain[i]
            if move != 0:
                for p in positions(X, j):
                    n, x = entry(X, j, p)
                    V[k, n] += move * x * d[k, n]
                    if len(q):
                        mixed[n] += move * x * q[k, n]
        if sweep == 0:
            enough = max(progress * min(max(progress / cost, 1e-6), 1e-2), 1e-22 * cost)
        if full and progress <= enough:
            return
        worthwhile = progress / length.sum() if full else worthwhile


@inlined
def _curvature(X: Any, j: int, h_rows: Array, k: int) -> float:
    total = 0.0
    for p in positions(X, j):
        n, x = entry(X, j, p)
        total += h_rows[k, n] * x * x
    return total
