"""Coordinate descent on working sets."""

import numpy as np

from .._typing import Array
from ..objective.certificate import movable
from ..objective.cost import Objective, Point
from ..objective.hessian import hessian_work
from .newton import Newton
from .quadratic import newton_step


class CoordinateDescent(Newton):
    """Minimise along one weight at a time, which under L1 is a soft threshold.

    As in glmnet (Friedman, Hastie and Tibshirani, 2010), the sweeps run on J's quadratic model,
    which for least squares is J itself. They visit only a working set: the non-zero weights, and
    the zeros that most want to move (Massias, Gramfort and Salmon, 2018).

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> model = Lasso(0.2, optimizer=CoordinateDescent()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.7])
    """

    name = "cd"
    default_max_iter = 1000

    def first_guess(self, J: Objective, theta: Array) -> Array:
        return theta

    def step(self, J: Objective, point: Point) -> Array:
        working = working_set(J, point)
        return (newton_step if _gram_pays(J, working) else sweep_step)(J, point, working)


def working_set(J: Objective, point: Point) -> Array:
    """The weights in use, and as many again of the zeros with the steepest way down."""
    in_use = movable(J, point.theta)
    # A zero that is nearly pulled free is likely to be once the others move, so it counts too.
    violation = np.abs(J.penalty.smallest_subgradient(point.theta, 1.05 * point.gradient)) * ~in_use
    violations, room = violation[violation > 0], max(150, int(in_use.sum()))
    if len(violations) <= room:
        return in_use | (violation > 0)
    return in_use | (violation >= np.partition(violations, -room)[-room])


def _gram_pays(J: Objective, working: Array) -> bool:
    """With the working set's Hessian, a sweep reads no data and a linear solve can finish."""
    work, N = hessian_work(J, working), J.data.n_rows
    entries = float(working.any(axis=0).mean()) * J.data.n_stored  # about what one sweep reads
    if not J.data.in_memory or (work <= 5e7 and J.data.n_stored < 2e5):
        return True
    # More weights than rows make the Hessian larger than the columns that it stands for.
    return work <= 1500 * entries and (int(working.sum(axis=1).max()) <= N or work <= 1e8)


def sweep_step(J: Objective, point: Point, working: Array) -> Array:
    """The step towards the model's minimum, by sweeps that read the columns."""
    from ..kernels.sweeps import sweep_columns

    rows, columns = J.rows, np.flatnonzero(working.any(axis=0))
    A, Z = rows.X.take_columns(columns), rows.scores(point.theta)
    # Sparse columns stay uncentred. The intercept, the last column, makes up for it.
    lines, offset = A.by_columns()
    curvature = J.loss.curvature(Z)
    gradient = point.gradient[:, columns] + point.gradient[:, -1:] * offset
    j, k = np.nonzero(working[:, columns].T)
    penalty, start = J.penalty.take(columns[j]), point.theta[k, columns[j]]
    d = np.ascontiguousarray((J.loss.predict(Z) if J.loss.coupled else curvature).T)
    h, w = np.ascontiguousarray(rows.weight * curvature.T), start.copy()
    model = gradient[k, j], start, rows.weight * d, d[: len(d) * J.loss.coupled], h
    strengths = penalty.l1, penalty.l2, penalty.positive
    sweep_columns((lines, j.copy(), k.copy()), model, w, strengths, point.cost or 1.0)
    step = np.zeros(J.shape)
    step[k, columns[j]] = w - start
    step[:, -1] += (step[:, columns] * offset).sum(axis=1)
    return step
