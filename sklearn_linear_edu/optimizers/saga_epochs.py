"""Faster forms of SAGA's epoch: lazy updates for sparse rows, and a compiled loop.

A lazy update touches only the weights of the row's non-zeros. A feature that appears in one row out
of m is then updated m times less often. To make up for that, its mean gradient and its penalty are
multiplied by m. This is Sparse Proximal SAGA (Pedregosa et al., 2017).
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from .._typing import Array
from ..compiled.lanes import padded
from ..compiled.policy import CannotCompile, call_compiled, worth_compiling
from ..objective.cost import Objective
from ..objective.point import Point
from .compiled_epoch import kernel_rows

#: If less than this fraction of X is stored, updates are lazy even when ``textbook`` is true.
VERY_SPARSE = 0.02


@dataclass(frozen=True)
class Table:
    """The weights, each row's last derivative, and the mean gradient that those give."""

    W: Array
    memory: Array
    mean: Array


class FastEpochs:
    """The faster forms of SAGA's epoch, for a penalty that treats each weight alone."""

    def __init__(self, J: Objective, textbook: bool) -> None:
        N, P = J.n_weighted, J.shape[1]
        self.lazy = not textbook or J.data.n_stored < VERY_SPARSE * J.data.n_rows * P
        #: For each column, the number of rows whose updates touch its weight.
        self.present = np.full(P, N)
        if self.lazy:
            self.present[: P - J.intercept] = J.rows.X.X.count_nonzero(J.rows.weight > 0)
        #: For each column, the mean number of updates from one such row to the next.
        self.wait = N / np.maximum(self.present, 1)

    def start(self, J: Objective, point: Point) -> Point:
        """Start the weights of all-zero columns at the penalty's minimum.

        No lazy update ever touches those weights, so they would otherwise never get there.
        """
        if not (self.lazy and (point.theta[:, self.present == 0].any() or J.penalty.l1 is None)):
            return point
        least = J.penalty.prox(0 * point.theta, 1e100)
        return J.at(np.where(self.present > 0, point.theta, least))

    def epoch(self, J: Objective, table: Table, order: Array, rate: float) -> Table | None:
        """Return the table after one epoch, or None if ``SAGA.epoch`` has to run it instead."""
        seconds = 5e-5 * len(order)
        if worth_compiling(("saga", type(J.loss)), seconds, foreseen=5 * seconds * self.lazy):
            with suppress(CannotCompile):
                return self._compiled(J, table, order, rate)
        return self._lazy(J, table, order, rate) if self.lazy else None

    def _lazy(self, J: Objective, table: Table, order: Array, a: float) -> Table:
        """Run a lazy epoch in NumPy at rate a, updating the table in place."""
        W, memory, mean = table.W, table.memory, table.mean
        for n in order:
            j, x = J.rows.X.X.row(n)
            j, x = np.append(j[x != 0], [-1] * J.intercept), np.append(x[x != 0], [1] * J.intercept)
            j, y = j.astype(int), J.rows.y[n : n + 1]
            derivative = J.relative_weight[n] * J.loss.derivative((W[:, j] @ x)[None], y)[0]
            change, scaled_a = np.outer(derivative - memory[n], x), a * self.wait[j]
            moved = J.penalty.take(j).prox(W[:, j] - a * change - scaled_a * mean[:, j], scaled_a)
            W[:, j], memory[n] = moved / (1 + scaled_a * J.penalty.l2[j]), derivative
            mean[:, j] += change / len(order)
        return table

    def _compiled(self, J: Objective, table: Table, order: Array, a: float) -> Table:
        """Run an epoch at rate a in the compiled loop of ``kernels/saga.py``."""
        from ..kernels.saga import epoch

        K, (penalty, terms) = J.shape[0], J.penalty.for_one_weight
        W, mean = (padded(each.T) for each in (table.W, table.mean))
        cost = J.loss, penalty, None if J.penalty.smooth else terms, J.penalty.l2
        pace, lanes = (a, self.wait, float(len(order)), self.lazy), (0,) * W.shape[1]
        for X, held, visit in J.rows.X.X.by_rows(order, 1):
            if not (self.lazy or isinstance(X, np.ndarray)):
                raise CannotCompile  # the kernel visits only stored entries
            memory = table.memory[held]
            call_compiled(
                epoch, *cost, kernel_rows(J, X, held), visit, pace, W, memory, mean, lanes
            )
            table.memory[held] = memory
        return Table(W[:, :K].T, table.memory, mean[:, :K].T)
