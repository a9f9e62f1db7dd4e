"""SAGA."""

from collections.abc import Iterator

import numpy as np

from ..objective.cost import Objective, Point
from ..objective.curvature import largest_row_curvature
from .base import Iterate, Optimizer, Steps
from .epoch import kernel_rows


class SAGA(Optimizer):
    """SGD that remembers each row's last gradient, to cancel its own noise (Defazio et al., 2014).

    For row n, ``w = prox(w - a (g_n - memory_n + mean(memory)))``, and then ``memory_n = g_n``.
    The noise dies out at the minimum, so a constant rate converges.

    An update is lazy: it touches only the weights of the row's non-zeros. A feature present in one
    row out of m then takes m updates' worth of the mean and the penalty (Pedregosa et al., 2017).
    Like SGD, it works on the data as given, and wants columns of similar size.

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> model = Lasso(0.2, random_state=0, optimizer=SAGA()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.7])
    """

    name = "saga"
    default_max_iter = 10_000
    has_rate = True

    def visits_rows(self, J: Objective, steps: Steps) -> bool:
        return True

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        from ..kernels.saga import compile_epoch
        from ..kernels.scalar import LOSSES

        epoch = compile_epoch(LOSSES[J.loss.name], not J.penalty.smooth)
        X, N, automatic = J.rows.X.X, J.n_weighted, steps.learning_rate == "auto"
        a = 1 / (2 * largest_row_curvature(J)) if automatic else float(steps.learning_rate)
        present = np.append(X.count_nonzero(J.rows.weight > 0), [N] * J.intercept)
        pace = np.full(len(present), a), N / np.maximum(present, 1), float(N)
        penalty = J.penalty.l1, J.penalty.l2, J.penalty.positive
        # A row's gradient is its derivative times the row, so only the derivative is remembered.
        derivative = J.loss.derivative(J.rows.scores(point.theta), J.rows.y)
        memory = np.ascontiguousarray(J.relative_weight[:, None] * derivative)
        mean = np.array((point.gradient - J.penalty.l2 * point.theta).T, order="C")
        W = np.array((point.theta * (present > 0)).T, order="C")
        rng, order = np.random.default_rng(steps.seed), np.flatnonzero(J.rows.weight)
        while True:
            if steps.shuffle:
                rng.shuffle(order)
            for block, held, visit in X.by_rows(order, 1):
                remembered = memory[held]
                epoch(kernel_rows(J, block, held), penalty, visit, pace, W, (remembered, mean))
                memory[held] = remembered
            yield Iterate(J.at(W.copy().T))
