"""SAGA."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np

from .. import _arguments
from .._typing import Array
from ..kernels.choice import kernel_or
from ..objective.cost import Objective
from ..objective.curvature import largest_row_curvature
from ..objective.point import Point
from .base import Iterate, Optimizer, Steps
from .saga_epochs import Table, epoch_by_kernel, lazy_epoch, textbook_epoch

#: If less than this fraction of X is stored, updates are lazy even with ``tol=None``.
VERY_SPARSE = 0.02


class SAGA(Optimizer):
    """SGD that remembers each row's last gradient, to cancel its own noise (Defazio et al., 2014).

    Let g_n be the gradient of row n's loss, a the learning rate and prox the penalty's proximal
    operator, which here includes L2. An update is ``w = prox(w - a (g_n - memory_n +
    mean(memory)))``, and then ``memory_n = g_n``. The memory starts as the gradients at the
    starting weights. At the minimum g_n - memory_n vanishes, so the noise dies out and a constant
    rate converges.

    Like SGD, it works on the data as given, and converges faster if the columns have similar sizes.
    With a ``tol``, or on a very sparse matrix, an update touches only the weights of the row's
    non-zeros.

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
        _arguments.count().check("SAGA's warmup", self.warmup)

    def visits_rows(self, J: Objective, steps: Steps) -> bool:
        return True

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        is_very_sparse = J.data.n_stored < VERY_SPARSE * J.data.n_rows * J.shape[1]
        is_lazy = not J.penalty.non_separable and (is_very_sparse or not steps.textbook)
        epoch: Callable[..., Table] = lazy_epoch if is_lazy else textbook_epoch
        epoch = kernel_or(epoch, J.loss, J.penalty.penalty, kernel=epoch_by_kernel)
        if is_lazy:
            n_updates = _count_lazy_updates(J)
            point = _lazy_start(J, point, n_updates)
            epoch = partial(epoch, wait=J.n_weighted / n_updates.clip(1))
        # The rate is 1 / (2 L) for least squares, where L bounds every row's curvature. Other
        # losses mostly curve much less than their bound, so they can take 1 / L.
        safe = (0.5 if J.is_least_squares else 1.0) / largest_row_curvature(J)
        a = float(steps.learning_rate) if self.takes_rate(steps) else safe
        # A row's gradient is its derivative times the row, so only the derivative is remembered.
        memory = J.relative_weight[:, None] * J.loss.derivative(J.scores(point.theta), J.rows.y)
        mean = point.gradient - J.penalty.l2 * point.theta
        table = Table(point.theta.copy(), np.ascontiguousarray(memory), mean)
        rng, order = np.random.default_rng(steps.seed), np.flatnonzero(J.rows.weight)
        for done in count(1):
            if steps.shuffle:
                rng.shuffle(order)
            table = epoch(J, table, order, a)
            if done >= self.warmup:
                yield Iterate(J.at(table.W))


def _count_lazy_updates(J: Objective) -> Array:
    """For each column, the number of rows whose lazy updates touch its weight."""
    counts = J.rows.X.X.count_nonzero(J.rows.weight > 0)
    return np.append(counts, [J.n_weighted] * J.intercept)


def _lazy_start(J: Objective, point: Point, n_updates: Array) -> Point:
    """Put the weights that no lazy update will touch at the penalty's minimum."""
    if J.penalty.l1 is not None and not point.theta[:, n_updates == 0].any():
        return point
    least = J.penalty.prox(0 * point.theta, 1e100)
    return J.at(np.where(n_updates > 0, point.theta, least))
