"""One epoch of SAGA: as in the textbook, or with lazy updates for sparse rows.

A lazy update touches only the weights of the row's non-zeros. A feature that appears in one row out
of m is then updated m times less often. To make up for that, its mean gradient and its penalty are
multiplied by m. This is Sparse Proximal SAGA (Pedregosa et al., 2017).
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..kernels import choice
from ..objective.cost import Objective
from .compiled_epoch import kernel_rows


class Table(NamedTuple):
    """The weights, each row's last derivative, and the mean gradient that those give."""

    W: Array
    memory: Array
    mean: Array


def textbook_epoch(J: Objective, table: Table, order: Array, rate: float) -> Table:
    """Make SAGA's update once for each row in ``order``."""
    (W, memory, mean), a = table, J.penalty.feasible_steps(rate)
    prox = J.penalty.prox_at(a)
    for n in order:
        x = J.rows.X.take_rows(slice(n, n + 1)).to_array()
        derivative = _derivative(J, n, x @ W.T)
        change = np.outer(derivative - memory[n], x)  # g_n - memory_n
        W = prox(W - a * (change + mean)) / (1 + a * J.penalty.l2)
        memory[n], mean = derivative, mean + change / len(order)
    return Table(W, memory, mean)


def lazy_epoch(J: Objective, table: Table, order: Array, a: float, wait: Array) -> Table:
    """Make the lazy update for each row in ``order``. ``wait`` is each column's m."""
    W, memory, mean = table
    for n in order:
        j, x = J.rows.X.X.row(n)
        j, x = np.append(j[x != 0], [-1] * J.intercept), np.append(x[x != 0], [1] * J.intercept)
        j = j.astype(int)
        derivative = _derivative(J, n, (W[:, j] @ x)[None])
        change, scaled_a = np.outer(derivative - memory[n], x), a * wait[j]
        moved = J.penalty.take(j).prox(W[:, j] - a * change - scaled_a * mean[:, j], scaled_a)
        W[:, j], memory[n] = moved / (1 + scaled_a * J.penalty.l2[j]), derivative
        mean[:, j] += change / len(order)
    return table


def _derivative(J: Objective, n: int, product: Array) -> Array:
    """Return the weighted derivative of row n's loss, given the row's product with the weights."""
    z = product if J.rows.offset is None else product + J.rows.offset[n]
    return J.relative_weight[n] * J.loss.derivative(z, J.rows.y[n : n + 1])[0]


def epoch_by_kernel(
    J: Objective, table: Table, order: Array, a: float, wait: Array | None = None
) -> Table:
    """Run ``lazy_epoch`` by a kernel, or ``textbook_epoch`` if there is no ``wait``."""
    W, mean, is_lazy = table.W.T.copy(), table.mean.T.copy(), wait is not None
    wait = np.ones(len(W)) if wait is None else wait
    for rows in kernel_rows(J, order, 1):
        own = Table(W, table.memory[rows.held], mean)
        choice.compiled.saga_updates(J.loss, J.penalty, rows, own, a, wait, is_lazy, len(order))
        table.memory[rows.held] = own.memory
    return Table(W.T, table.memory, mean.T)
