"""Coordinate descent."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._typing import Array
from ..kernels.choice import kernel_or
from ..objective.cost import Objective
from ..objective.hessian import hessian_work, independent_parts
from ..objective.point import Point
from ..objective.regularizer import Regularizer
from ..objective.timings import WHOLE_HESSIAN
from .base import Iterate, Optimizer, Steps
from .inner.column_sweeps import ColumnSweeps
from .line_search import line_search


class CoordinateDescent(Optimizer):
    """Minimise along one weight at a time, which under L1 is a soft threshold.

    As in glmnet (Friedman, Hastie and Tibshirani, 2010), the sweeps run on the quadratic model
    (the second-order Taylor expansion) of the cost J, which for least squares is J itself.

    A sweep updates each weight once, in the order of the columns and then the intercept. With
    ``tol=None`` an iteration is one sweep. Otherwise it is a step of the proximal Newton method,
    with as many sweeps as it takes to minimise the model.

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> model = Lasso(0.2, optimizer=CoordinateDescent()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.7])
    """

    name = "cd"
    default_max_iter = 1000

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J if steps.textbook else super().prepare(J, steps)

    def updates_per_iteration(self, J: Objective, steps: Steps) -> int:
        return J.shape[0] * J.shape[1]

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        while True:
            new = line_search(J, point, self.step(J, point)).point
            yield Iterate(new, updates=_moves(J, point, new) if steps.keep_updates else None)
            if np.array_equal(new.theta, point.theta):
                return
            point = new

    def step(self, J: Objective, point: Point) -> Array:
        """Return the change in the weights after one sweep on J's quadratic model at ``point``."""
        theta, everything = point.theta.copy(), np.ones(J.shape, bool)
        is_large = J.data.in_memory and hessian_work(J, everything) > WHOLE_HESSIAN
        if is_large and not J.penalty.non_separable:  # the same moves, without forming H
            weights: Any = np.nonzero(everything)
            return ColumnSweeps(J, point, weights).run(point, times=1).step
        for part, H in independent_parts(J, point, everything):
            # The anchors are extra curvature that makes softmax's Hessian invertible. Coordinate
            # descent inverts no matrix, so we subtract them again.
            w, plain = theta[part], H.matrix - H.anchors.T @ H.anchors
            sweeps(J.penalty.take(part[1]), plain, point.gradient[part], w, times=1)
            theta[part] = w
        return theta - point.theta


def sweep(penalty: Regularizer, H: Array, g: Array, w: Array, times: int, enough: float) -> bool:
    """Run up to ``times`` sweeps on the quadratic model with Hessian H and gradient g at w.

    Both w and g are updated in place. Returns True as soon as a sweep's progress, the sum of H_jj *
    (change in w_j)^2, is at most ``enough``.
    """
    for _ in range(times):
        progress = 0.0
        for j in range(len(w)):
            # Along w_j the model is a parabola, so its minimum is one proximal step of 1 / H_jj:
            # w_j = prox(w_j - g_j / H_jj, 1 / H_jj). For the lasso, prox is the soft threshold.
            a, slope = 1e290, 0.0  # with no curvature, w_j just minimises the penalty
            if H[j, j] > 1e-290:
                a, slope = 1 / H[j, j], g[j]
            new = penalty.prox_of_one(j, w[j] - a * slope, a)
            if new != w[j]:
                g += (new - w[j]) * H[j]
                progress += (new - w[j]) ** 2 / a
                w[j] = new
        if progress <= enough:
            return True
    return False


def sweeps(
    penalty: Regularizer, H: Array, g: Array, w: Array, times: int, enough: float = 0.0
) -> bool:
    """Run ``sweep``, or its kernel, and return the result.

    A non-separable penalty, such as the group lasso, cannot be minimised one weight at a time. For
    it we take ``times`` proximal gradient steps on all the weights, and return False.
    """
    if not penalty.non_separable:
        H = H if H.strides[1] == H.itemsize else H.copy()  # the kernel reads whole rows
        return kernel_or(sweep, penalty.penalty)(penalty, H, g, w, times, enough)
    # With 1 / a_j >= sum_k |H_jk|, diag(1 / a) - H is positive semidefinite, so no step overshoots.
    a = penalty.feasible_steps(1 / np.abs(H).sum(axis=1).clip(1e-290))
    for _ in range(times):
        new = penalty.prox(w - a * g, a)
        g += H @ (new - w)
        w[:] = new
    return False


def _moves(J: Objective, before: Point, after: Point) -> Array:
    """Return the weights after each single coordinate's update, in the user's units."""
    done = np.tri(after.theta.size, dtype=bool).reshape(-1, *J.shape)
    return np.array([J.to_user(theta) for theta in np.where(done, after.theta, before.theta)])
