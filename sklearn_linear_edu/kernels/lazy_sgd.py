"""Plain SGD on sparse rows, at the cost of their non-zeros.

Every update decays all the weights (L2) and moves them towards zero (L1). Write w = c v: the
decay is then one multiplication of c (Bottou, "Stochastic gradient descent tricks", 2012). The
L1 moves add up in ``owed``, and a weight pays its share when a row next needs it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._typing import Array
from .jit import inlined, kernel
from .lines import add, dot, entry, look_ahead, positions
from .scalar import shrink, to_derivative


@inlined
def _pay(V: Array, j: int, owed: float, paid: Array, l1: Array, positive: Array) -> None:
    for k in range(len(V)):
        V[k, j] = shrink(V[k, j], (owed - paid[j]) * l1[j], positive[j])
    paid[j] = owed


@inlined
def _settle(V: Array, c: float, owed: float, paid: Array, l1: Array, positive: Array) -> None:
    """Bring every weight up to date, so that c is 1 and nothing is owed."""
    for j in range(len(paid)):
        _pay(V, j, owed, paid, l1, positive)
        paid[j] = 0.0
        for k in range(len(V)):
            V[k, j] *= c


@cache
def compile_loop(loss: int, proximal: bool) -> Callable[..., Any]:
    """The loop for one loss. It needs one L2 strength for all features, and rate * L2 < 1."""

    def loop(rows: Any, penalty: Any, batches: Any, V: Array) -> None:
        X, y, weight, intercept = rows
        l1, l2, positive = penalty
        order, size, rates, _ = batches
        K, D = len(V), V.shape[1] - intercept
        z, R, paid = np.empty(K), np.empty((size, K)), np.zeros(D)
        c, owed = 1.0, 0.0
        for update in range(len(rates)):
            start, stop = update * size, min((update + 1) * size, len(order))
            for i in range(start, stop):
                look_ahead(X, y, weight, order, i)
                n = order[i]
                if proximal:
                    for p in positions(X, n):
                        _pay(V, entry(X, n, p)[0], owed, paid, l1, positive)
                for k in range(K):
                    z[k] = c * dot(X, n, V, k) + (V[k, D] if intercept else 0.0)
                to_derivative(loss, z, y, n)
                for k in range(K):
                    R[i - start, k] = z[k] * weight[n] / (stop - start)
            a = rates[update]
            c *= 1 - a * l2[0]
            owed += a / c
            for i in range(start, stop):
                for k in range(K):
                    add(X, order[i], -a / c * R[i - start, k], V, k)
                    if intercept:
                        V[k, D] -= a * R[i - start, k]
            if c < 1e-100:
                _settle(V, c, owed, paid, l1, positive)
                c, owed = 1.0, 0.0
        _settle(V, c, owed, paid, l1, positive)

    return kernel(loop, bytes([loss, proximal]))
