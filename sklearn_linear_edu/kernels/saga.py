"""One epoch of SAGA. ``optimizers/saga.py`` states the algorithm."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._typing import Array
from .jit import kernel
from .lines import entry, look_ahead, positions, prefetch
from .scalar import shrink, to_derivative


@cache
def compile_epoch(loss: int, proximal: bool) -> Callable[..., Any]:
    """The epoch for one loss. W and ``mean`` have a row per feature, to keep classes adjacent."""

    def epoch(rows: Any, penalty: Any, order: Array, steps: Any, W: Array, table: Any) -> None:
        X, y, weight, intercept = rows
        l1, l2, positive = penalty
        rate, wait, n_rows = steps
        memory, mean = table
        P, K = W.shape
        z = np.empty(K)
        decay = 1 / (1 + rate * wait * l2)
        for i in range(len(order)):
            look_ahead(X, y, weight, order, i)
            prefetch(memory, order[min(i + 4, len(order) - 1)] * K)
            n = order[i]
            for k in range(K):
                z[k] = W[P - 1, k] if intercept else 0.0
            for p in positions(X, n):
                j, x = entry(X, n, p)
                for k in range(K):
                    z[k] += x * W[j, k]
            to_derivative(loss, z, y, n)
            for k in range(K):  # z becomes the change in this row's derivative
                z[k], memory[n, k] = weight[n] * z[k] - memory[n, k], weight[n] * z[k]
            for p in positions(X, n):
                j, x = entry(X, n, p)
                if x == 0:
                    continue
                a, waited, kept = rate[j], wait[j], decay[j]
                for k in range(K):
                    w = W[j, k] - a * (z[k] * x + waited * mean[j, k])
                    W[j, k] = kept * (shrink(w, a * waited * l1[j], positive[j]) if proximal else w)
                    mean[j, k] += z[k] * (x / n_rows)
            if intercept:
                for k in range(K):
                    W[P - 1, k] -= rate[P - 1] * (z[k] + mean[P - 1, k])
                    mean[P - 1, k] += z[k] / n_rows

    return kernel(epoch, bytes([loss, proximal]))
