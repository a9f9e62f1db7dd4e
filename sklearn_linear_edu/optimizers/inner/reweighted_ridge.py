"""The proximal Newton step for the group lasso, by iteratively reweighted ridge regression.

On wide X, very many sets of weights fit the rows equally well, and only the penalty chooses among
them. If it is weak, sweeps need thousands of passes to make that choice. This method usually needs
about four steps, however weak the penalty is, but for N rows each factors an N x N matrix.

Newton's quadratic model of the loss is a weighted least-squares fit, as in iteratively reweighted
least squares. We rescale the penalised weights to x, so that the penalty is the plain sum of the
groups' norms |x_g|. For a matrix B and targets c, which ``_LeastSquares`` finds, the model is then

    |B x - c|^2 / 2 + sum_g |x_g|

A norm is the lowest of a family of parabolas in x_g, one for each length t (the "eta trick"):

    |x_g| = min over t >= 0 of (|x_g|^2 / t + t) / 2,    which is reached at t = |x_g|

With a fixed t_g for each group, the model is a ridge regression, where group g has the strength
1 / t_g. Let B_g hold the columns of group g, and let M = I + sum_g t_g B_g B_g'. The solution is

    x_g = t_g v_g,    where v_g = B_g' M^-1 c

Its cost is f(t) = (c' M^-1 c + sum_g t_g) / 2. This function is convex, and it is smooth even where
some t_g is 0 (Bach, Jenatton, Mairal and Obozinski, 2012, "Optimization with Sparsity-Inducing
Penalties", chapter 5). So we minimise it over t >= 0 by Newton's method.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from ..._typing import Array
from ...data import memory
from ...linalg.factor import EPS, cholesky, cholesky_solve, triangular_solve
from ...objective.cost import Objective
from ...objective.elastic_net import ElasticNet
from ...objective.group_norms import GroupNorms
from ...objective.timings import CALL, MULTIPLY, Timings
from ..line_search import zero_of_slope
from .active_factor import ActiveFactor
from .base import QuadraticModel

#: The usual and the most Newton steps on the lengths t, for one model.
USUAL_STEPS, MOST_STEPS = 4, 30
#: About how many calls of NumPy such a step makes.
CALLS_PER_STEP = 40
#: A step may end where f rises at up to this fraction of the rate at which it began to fall.
OVERSHOOT = 0.8
#: Near the minimum, a Newton step squares f's gradient. A step from a gradient this small is the
#: last, because rounding may hide what another would gain.
LAST_GRADIENT = 1e-5
#: The fraction by which the diagonal of f's Hessian is raised. It is well above rounding error.
DAMPING = 1e-9
#: We divide by the rows' curvatures, so each is raised to at least this fraction of the largest.
LEAST_CURVATURE = 1e-14
#: The unpenalised columns may depend on each other, as dummies do. A singular value of theirs below
#: this fraction of the largest counts as 0. That is about ten times float32's rounding error.
LEAST_SINGULAR_VALUE = 1e-6


def reweighting_seconds(J: Objective, working: Array) -> float:
    """Estimate the time of ``step_by_reweighting``, or return infinity if it does not apply.

    It needs the rows in memory. It does not apply under ``positive``, where a ridge regression has
    no formula, or to several outputs, which would each need an M of their own.
    """
    t, n_columns = Timings(J), int(np.count_nonzero(working))
    in_memory = J.data.in_memory and memory.fits(3.0 * t.N * n_columns)
    if not in_memory or J.penalty.bounded or t.K > 1:
        return np.inf
    n_groups = int(np.count_nonzero(np.bincount(cast(GroupNorms, J.penalty).group[working[0]])))
    # We form M from the columns. The Hessian takes a solve for each group, and their products.
    products = t.N * (t.N * (n_columns + n_groups) + n_groups**2) / 2
    factors = t.factor(t.N) + t.factor(n_groups)
    return USUAL_STEPS * (CALLS_PER_STEP * CALL + MULTIPLY * products + factors)


def step_by_reweighting(
    model: QuadraticModel, working: Array, first_step: Array, tol: float
) -> Array | None:
    """Minimise the model over the groups in the mask ``working``, or return None if that fails.

    The lengths t start as those of the groups after ``first_step``. They are improved until f's
    gradient is within ``tol`` of a minimum's, or for one step after it is within ``LAST_GRADIENT``.
    """
    (J, point), penalty = model, cast(GroupNorms, model.J.penalty)
    penalized = np.flatnonzero(working[0] & (penalty.strength > 0))
    unpenalized = np.flatnonzero(penalty.unpenalized)
    scale = (penalty.radius * penalty.unit)[penalized]
    x = point.theta[0, penalized] * scale

    fit = _LeastSquares(
        A=J.rows.X.take_columns(penalized).to_array() / scale,
        F=J.rows.X.take_columns(unpenalized).to_array(),
        slopes=J.rows.weight * J.row_derivatives(point)[:, 0],
        curvatures=J.rows.weight * J.row_hessians(point).diagonal[:, 0],
        x=x,
    )
    f = _CostOfLengths(fit.B, fit.c, penalty.group[penalized])
    first_x = x + first_step[0, penalized] * scale
    if (best := f.minimize(np.sqrt(f.group_sums(first_x**2)), tol)) is None:
        return None

    new_x, step = best.t[f.group] * best.v, np.zeros(J.shape)
    # We subtract the weights themselves, so that a group with t = 0 ends at exactly 0.
    step[0, penalized] = new_x / scale - point.theta[0, penalized]
    step[0, unpenalized] = fit.unpenalized_step(new_x - x)
    return step


class _LeastSquares:
    """The quadratic model of the loss, written as |B x - c|^2 / 2.

    A holds the rescaled columns of the penalised weights, and F the columns of the others, such as
    the intercept. The rows have these slopes and curvatures at the present weights x.
    """

    def __init__(self, A: Array, F: Array, slopes: Array, curvatures: Array, x: Array) -> None:
        # If a row's score changes by u, its loss changes by slope * u + curvature * u^2 / 2. Apart
        # from a constant, that is (root * u - target)^2 / 2, where root is the curvature's square
        # root and target = -slope / root.
        root = np.sqrt(np.maximum(curvatures, LEAST_CURVATURE * curvatures.max() + 1e-290))
        A, F, targets = root[:, None] * A, root[:, None] * F, -slopes / root
        # The unpenalised weights fit whatever they can. So we regress A and the targets on F, and
        # keep only the residuals (the Frisch-Waugh-Lovell theorem).
        inverse = np.linalg.pinv(F, rtol=LEAST_SINGULAR_VALUE)
        self.A_on_F, self.targets_on_F = inverse @ A, inverse @ targets
        self.B = A - F @ self.A_on_F
        # The targets are those of a change in x. Adding B x makes them those of the new x itself.
        self.c = self.B @ x + targets - F @ self.targets_on_F

    def unpenalized_step(self, change: Array) -> Array:
        """Return the best step of the unpenalised weights, if x changes by this much."""
        return self.targets_on_F - self.A_on_F @ change


class _Ridge(NamedTuple):
    """The ridge regression for the lengths t, with the Cholesky factor of M and f's gradient."""

    t: Array
    lower: Array
    v: Array
    gradient: Array


class _CostOfLengths:
    """The function f(t). ``labels`` names the group of each of B's columns."""

    def __init__(self, B: Array, c: Array, labels: Array) -> None:
        self.B, self.c = B, c
        #: Each column's group, counted from 0.
        self.group = np.unique(labels, return_inverse=True)[1]
        #: The columns in the order of their groups, and where each group starts in that order.
        self.order = np.argsort(self.group, kind="stable")
        self.starts = np.flatnonzero(np.diff(self.group[self.order], prepend=-1))

    def group_sums(self, values: Array) -> Array:
        """Add up each group's entries of a vector, or its columns of a matrix."""
        return np.add.reduceat(values[..., self.order], self.starts, axis=-1)

    def at(self, t: Array) -> _Ridge | None:
        """Solve the ridge regression, or return None if rounding leaves M without a factor."""
        lengths = t[self.group]
        scaled = self.B[:, lengths > 0] * np.sqrt(lengths[lengths > 0])
        if (lower := cholesky(np.eye(len(self.c)) + scaled @ scaled.T, overwrite=True)) is None:
            return None
        # v = B' M^-1 c,    and df / dt_g = (1 - |v_g|^2) / 2
        v = cholesky_solve(lower, self.c) @ self.B
        return _Ridge(t, lower, v, (1 - self.group_sums(v**2)) / 2)

    def hessian(self, ridge: _Ridge) -> Array:
        """Return f's Hessian, with two changes that make Newton's method more reliable."""
        # d^2 f / (dt_g dt_h) = (B_g v_g)' M^-1 (B_h v_h), which is Q'Q.
        Q = triangular_solve(ridge.lower, self.group_sums(self.B * ridge.v))
        # |v_g| falls like 1 / t_g, so Newton's method for |v_g|^2 = 1 lets a short length grow by
        # only half in each step. Scaling Q's columns as follows approximates Newton's method for
        # 1 / |v_g| = 1, which is nearly linear (Moré and Sorensen, 1983). At the minimum, the
        # scale of a group in use is 1.
        norms = np.sqrt(self.group_sums(ridge.v**2))
        Q *= np.sqrt((1 + norms) / 2) / (norms + 1e-300)
        # With more groups than rows, Q'Q is singular. So we raise its diagonal a little.
        H = Q.T @ Q
        H.flat[:: len(H) + 1] *= 1 + DAMPING
        return H

    def minimize(self, t: Array, tol: float) -> _Ridge | None:
        """Run Newton's method from these lengths, or return None if it does not converge."""
        now = self.at(t)
        for _ in range(MOST_STEPS):
            if now is None:
                break
            # At the minimum, the gradient is 0 where t > 0, and is not negative where t = 0.
            may_move = (now.t > 0) | (now.gradient < 0)
            largest_gradient = np.abs(now.gradient).max(initial=0, where=may_move)
            if largest_gradient <= tol:
                return now
            now = self._after_newton_step(now)
            if largest_gradient <= LAST_GRADIENT:
                return now
        return None

    def _after_newton_step(self, now: _Ridge) -> _Ridge | None:
        """Move towards the minimum over t >= 0 of f's own quadratic model."""
        new_t, n = now.t.copy(), len(now.t)
        at_least_0 = replace(ElasticNet.none(n), positive=np.ones(n, bool))
        ActiveFactor().minimize(self.hessian(now), now.gradient.copy(), new_t, at_least_0, 8 * EPS)
        direction = new_t - now.t
        ridge_at = cache(lambda length: self.at(now.t + length * direction))

        def slope_at(length: float) -> float:
            ridge = ridge_at(length)
            return np.inf if ridge is None else float(ridge.gradient @ direction)

        decrease = -float(now.gradient @ direction)
        return ridge_at(zero_of_slope(slope_at, decrease, OVERSHOOT, longest=1.0))
