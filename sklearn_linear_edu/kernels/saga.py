"""One epoch of SAGA. ``optimizers/saga.py`` states the algorithm."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._typing import Array
from .jit import inlined, kernel
from .lines import entry, look_ahead, positions, prefetch
from .scalar import shrink, to_derivative
from .vectors import add_multiple


@cache
def compile_epoch(loss: int, proximal: bool, width: int) -> Callable[..., Any]:
    """The epoch for one loss. W and ``mean`` have a row of ``width`` outputs for each feature."""

    def epoch(rows: Any, penalty: Any, order: Array, steps: Any, W: Array, table: Any) -> None:
        X, y, weight, intercept = rows
        l1, l2, positive = penalty
        a, wait, n_rows = steps
        memory, mean = table
        K, last, z = y.shape[1], len(W) - 1, np.zeros((1, width))
        scores = z[0, :K]
        for i in range(len(order)):
            look_ahead(X, y, weight, order, i)
            if i + 1 < len(order):
                _fetch_weights(X, order[i + 1], W, mean)
                prefetch(memory, order[i + 1] * K)
            n = order[i]
            for k in range(width):
                z[0, k] = W[last, k] if intercept else 0.0
            for p in positions(X, n):
                j, x = entry(X, n, p)
                add_multiple(z, 0, x, W, j, width)
            to_derivative(loss, scores, y, n)
            for k in range(K):  # z becomes the change in this row's derivative
                z[0, k], memory[n, k] = weight[n] * z[0, k] - memory[n, k], weight[n] * z[0, k]
            for p in positions(X, n):
                j, x = entry(X, n, p)
                if x == 0:
                    continue
                lazy = a * wait[j]
                add_multiple(W, j, -a * x, z, 0, width)
                add_multiple(W, j, -lazy, mean, j, width)
                add_multiple(mean, j, x / n_rows, z, 0, width)
                if proximal:
                    for k in range(width):
                        W[j, k] = shrink(W[j, k], lazy * l1[j], positive[j])
                add_multiple(W, j, -lazy * l2[j] / (1 + lazy * l2[j]), W, j, width)
            if intercept:
                add_multiple(W, last, -a, z, 0, width)
                add_multiple(W, last, -a, mean, last, width)
                add_multiple(mean, last, 1 / n_rows, z, 0, width)

    return kernel(epoch, f"{loss} {proximal} {width}".encode())


@inlined
def _fetch_weights(X: Any, n: int, W: Array, mean: Array) -> None:
    """With many classes, the weights that row n will need are too many to be in the cache."""
    if W.shape[1] >= 8:
        for p in positions(X, n):
            start = np.int64(entry(X, n, p)[0]) * W.shape[1]
            for k in range(0, W.shape[1], 8):
                prefetch(W, start + k)
                prefetch(mean, start + k)
