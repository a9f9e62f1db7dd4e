"""SAGA."""

from collections.abc import Iterator
from itertools import count
from numbers import Integral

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

    Parameters
    ----------
    warmup : int, default=1
        The epochs in the first iteration; each later one is one epoch. Evaluating J for the
        history costs as much as an epoch, and no fit is done in the first few.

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

    def __init__(self, warmup: int = 1) -> None:
        self.warmup = warmup

    def check_parameters(self) -> None:
        if not (isinstance(self.warmup, Integral) and self.warmup >= 1):
            raise ValueError(f"SAGA's warmup must be an integer of 1 or more, not {self.warmup!r}.")

    def visits_rows(self, J: Objective, steps: Steps) -> bool:
        return True

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        from ..kernels.saga import compile_epoch
        from ..kernels.scalar import LOSSES
        from ..kernels.vectors import padded

        X, N, (K, P) = J.rows.X.X, J.n_weighted, J.shape
        # A classifier's curvature is mostly well below its bound, so it can take the longer step.
        safe = (0.5 if J.loss.quadratic else 1.0) / largest_row_curvature(J)
        a = float(steps.learning_rate) if self.takes_rate(steps) else safe
        present = np.append(X.count_nonzero(J.rows.weight > 0), [N] * J.intercept)
        pace = a, N / np.maximum(present, 1), float(N)
        penalty = J.penalty.l1, J.penalty.l2, J.penalty.positive
        # A row's gradient is its derivative times the row, so only the derivative is remembered.
        derivative = J.loss.derivative(J.rows.scores(point.theta), J.rows.y)
        memory = np.ascontiguousarray(J.relative_weight[:, None] * derivative)
        W, mean = padded(P, K), padded(P, K)
        W[:, :K] = (point.theta * (present > 0)).T
        mean[:, :K] = (point.gradient - J.penalty.l2 * point.theta).T
        epoch = compile_epoch(LOSSES[J.loss.name], not J.penalty.smooth, W.shape[1])
        rng, order = np.random.default_rng(steps.seed), np.flatnonzero(J.rows.weight)
        for done in count(1):
            if steps.shuffle:
                rng.shuffle(order)
            for block, held, visit in X.by_rows(order, 1):
                remembered = memory[held]
                epoch(kernel_rows(J, block, held), penalty, visit, pace, W, (remembered, mean))
                memory[held] = remembered
            if done >= self.warmup:
                yield Iterate(J.at(W[:, :K].copy().T))
