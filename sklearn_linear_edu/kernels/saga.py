"""One epoch of SAGA (Defazio, Bach and Lacoste-Julien, 2014), for ``saga_epochs.py``."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.lines import entry, look_ahead, positions, prefetch
from ..compiled.vectors import add_multiple
from .prox import prox_one


def epoch(
    loss: Any,
    penalty: Any,
    terms: Any,
    l2: Array,
    rows: Any,
    order: Array,
    pace: Any,
    W: Array,
    memory: Array,
    mean: Array,
    lanes: Any,
) -> None:
    """Visit the rows in ``order``, and update W, ``memory`` and ``mean`` in place.

    ``memory`` holds each row's derivative at its last visit, and ``mean`` is the mean gradient that
    those derivatives give. With a the step size, a visit to the row x makes the update

        w <- prox(w - a ((derivative - remembered derivative) x + mean))

    A sparse row updates only its own columns. Column j is visited once in ``wait[j]`` rows on
    average, so its steps for the mean and the penalty are that many times longer.

    W and ``mean`` have a row for each feature and a column for each output. They are padded to
    ``len(lanes)`` columns, to suit the processor's vector instructions.
    """
    X, y, weight, intercept = rows
    a, wait, n_rows, lazy = pace
    K, last, z = y.shape[1], len(W) - 1, np.zeros((1, len(lanes)))
    scores = z[0, :K]
    for i in range(len(order)):
        look_ahead(X, y, weight, order, i)
        if i + 1 < len(order):
            _fetch_weights(X, order[i + 1], W, mean)
            prefetch(memory, order[i + 1] * K)
        n = order[i]
        for k in range(len(lanes)):
            z[0, k] = W[last, k] if intercept else 0.0
        for p in positions(X, n):
            j, x = entry(X, n, p)
            add_multiple(z, 0, x, W, j, lanes)
        loss.row_derivative(scores, y, n)
        for k in range(K):  # z becomes the change in this row's derivative
            z[0, k], memory[n, k] = weight[n] * z[0, k] - memory[n, k], weight[n] * z[0, k]
        for k in range(K, len(lanes)):
            z[0, k] = 0.0
        for p in positions(X, n):
            j, x = entry(X, n, p)
            if lazy and x == 0:
                continue
            column_step = a * wait[j]
            add_multiple(W, j, -a * x, z, 0, lanes)
            add_multiple(W, j, -column_step, mean, j, lanes)
            add_multiple(mean, j, x / n_rows, z, 0, lanes)
            if terms is not None:
                for k in range(len(lanes)):
                    W[j, k] = prox_one(penalty, terms, j, W[j, k], column_step)
            # The proximal step of the L2 term: w <- w / (1 + step * l2).
            add_multiple(W, j, -column_step * l2[j] / (1 + column_step * l2[j]), W, j, lanes)
        if intercept:
            add_multiple(W, last, -a, z, 0, lanes)
            add_multiple(W, last, -a, mean, last, lanes)
            add_multiple(mean, last, 1 / n_rows, z, 0, lanes)


def _fetch_weights(X: Any, n: int, W: Array, mean: Array) -> None:
    """Start loading the weights that row n needs. With many classes they do not fit the cache."""
    if W.shape[1] >= 8:
        for p in positions(X, n):
            start = np.int64(entry(X, n, p)[0]) * W.shape[1]
            for k in range(0, W.shape[1], 8):
                prefetch(W, start + k)
                prefetch(mean, start + k)
