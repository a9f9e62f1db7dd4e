"""Plain SGD on sparse rows, in time proportional to their non-zero entries.

Every update decays all the weights (L2) and moves them towards zero (L1). Write w = c v: the
decay is then one multiplication of c (Bottou, "Stochastic gradient descent tricks", 2012). The
L1 steps are summed in ``total_step``, and applied to a weight only when a row next needs it.
"""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.lines import add, dot, entry, look_ahead, positions
from .prox import prox_one

#: Once c falls below this, it is multiplied into the weights, so that it cannot underflow.
SMALLEST_SCALE = 1e-100


def lazy_loop(
    loss: Any, penalty: Any, terms: Any, l2: Array, rows: Any, batches: Any, V: Array
) -> None:
    """Update the weights V in place. It needs one L2 strength for all, and rate * L2 < 1."""
    X, y, weight, intercept = rows
    order, size, rates, _ = batches
    K, D = len(V), V.shape[1] - intercept
    # z holds one row's scores, and R a batch's weighted derivatives. ``applied[j]`` is the value of
    # ``total_step`` when column j's weights were last brought up to date.
    z, R, applied = np.empty(K), np.empty((size, K)), np.zeros(D)
    c, total_step = 1.0, 0.0
    for update in range(len(rates)):
        start, stop = update * size, min((update + 1) * size, len(order))
        for i in range(start, stop):
            look_ahead(X, y, weight, order, i)
            n = order[i]
            if terms is not None:
                for p in positions(X, n):
                    _catch_up(penalty, terms, V, entry(X, n, p)[0], total_step, applied)
            for k in range(K):
                z[k] = c * dot(X, n, V, k) + (V[k, D] if intercept else 0.0)
            loss.row_derivative(z, y, n)
            for k in range(K):
                R[i - start, k] = z[k] * weight[n] / (stop - start)
        # w <- (1 - a l2) w - a gradient, which is c <- (1 - a l2) c and v <- v - (a / c) gradient.
        a = rates[update]
        c *= 1 - a * l2[0]
        total_step += a / c
        for i in range(start, stop):
            for k in range(K):
                add(X, order[i], -a / c * R[i - start, k], V, k)
                if intercept:
                    V[k, D] -= a * R[i - start, k]
        if c < SMALLEST_SCALE or update == len(rates) - 1:  # bring every weight up to date
            for j in range(D):
                if terms is not None:
                    _catch_up(penalty, terms, V, j, total_step, applied)
                applied[j] = 0.0
                for k in range(K):
                    V[k, j] *= c
            c, total_step = 1.0, 0.0


def _catch_up(
    penalty: Any, terms: Any, V: Array, j: int, total_step: float, applied: Array
) -> None:
    """Apply all the proximal steps that column j's weights have missed, as one step."""
    for k in range(len(V)):
        V[k, j] = prox_one(penalty, terms, j, V[k, j], total_step - applied[j])
    applied[j] = total_step
