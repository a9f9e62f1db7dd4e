"""Bound how far a point's cost J is above the minimum J*, by a Fenchel duality gap.

Let A be the design matrix, s the row weights, w the weights and z = A w the scores. Each row's loss
is convex, so it lies above its tangents. Guess the derivative R_n that row n has at the minimum (a
dual point), and replace its loss by the tangent of that slope. The mean loss becomes a constant
minus v'w, with v = -R' diag(s) A, which the code calls ``dual``. The minimum of this simpler cost
is a lower bound on J*. Subtracting it from J gives

    J - J* <= sum_n s_n [loss_n - tangent_n](z_n) + [penalty(w) + penalty*(v) - v'w]

Here penalty*(v), the largest value of v'u - penalty(u), is the convex conjugate. It is finite only
if the penalty has the slope v somewhere. See Boyd and Vandenberghe (2004), chapter 5.

An unpenalised weight needs v = 0, so the present derivatives will not do. We use those that a
Newton step d on such weights would leave, to first order: R_n = loss'(z_n) + H_n u_n, where u = A d
and H_n is the Hessian of row n's loss. The loss's ``tangent_gap`` is a factor t such that, at z_n,
this tangent is at most t u_n' H_n u_n below the loss. For the squared loss t is 1/2. Summed over
the rows, that is t d' H_loss d.

If penalty*(v) is still infinite, we multiply R and v by a factor c < 1. The distance from a loss
to its tangent is convex in the slope. At the slope 0 it is the loss itself, whose least value is 0.
So at c R it is at most c times that at R, plus 1 - c times the loss:

    J - J* <= c t d' H_loss d + (1 - c) loss + [penalty(w) + penalty*(c v) - c v'w]

If d moves every non-zero weight too, the bound is close to the Newton decrement, and so is tight.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..losses import Loss
from ..losses.facts import RowHessians
from .cost import Objective
from .hessian import hessian_work, independent_parts
from .point import Point
from .products import solve_by_products
from .rounding import gradient_noise, null_direction_noise

#: The most multiply-adds to spend on a Hessian. Beyond that, conjugate gradients are used.
MAX_HESSIAN_WORK = 3e11
#: On sparse data, conjugate gradients go first if H takes this many multiply-adds for each entry.
SPARSE_WORK = 3000
#: A Hessian that takes fewer multiply-adds than this (a tenth of a second) is always formed.
SMALL_WORK = 5e8
#: A cost this many times that of the model without features is far from the minimum. The factor is
#: large, so that a start which a student picks on a contour plot does not count as far.
MAX_COST_RATIO = 1e6
#: The least curvature, relative to the loss's largest, at which an intercept's step is trusted.
MIN_INTERCEPT_CURVATURE = 1e-8
#: A change in a score up to this size is one that every built-in ``tangent_gap`` accepts.
LARGEST_SCORE_CHANGE = 0.2


class Certificate(NamedTuple):
    """The relative gap that a bound shows, and whether that is within the tolerance."""

    gap: float
    converged: bool

    def reason(self, otherwise: Any = None) -> Any:
        """The ``stop_reason_`` of a fit that has converged, and ``otherwise`` for any other."""
        return "converged" if self.converged else otherwise


def certify(cost: float, excess: float, null_cost: float, tol: float) -> Certificate:
    """Test J - J* <= tol * max(J*, 1e-10 J0). No other function can declare convergence.

    ``excess`` is an upper bound on J - J*, at a point where J is ``cost``. It is a duality gap,
    either at that point or at the end of another solve. ``null_cost`` is J0, the cost without
    features. It keeps the test meaningful for a perfect fit, whose J* is 0.

    No float64 weights can avoid the cost of their own rounding. So a fit's convergence test takes
    that cost off ``excess`` before it calls this, and ``excess`` may then be below 0.
    """
    excess = max(min(excess, cost), 0.0)  # J* is at least 0
    gap = excess / gap_scale(cost - excess, null_cost)
    return Certificate(gap, bool(gap <= tol))


def best_credible_bound(bounds: Iterable[float], cost: float, tol: float, noise: float) -> float:
    """Return the highest of these lower bounds on J* that does not contradict a cost we reached.

    Rounding can spoil a bound. One that is above the cost by more than ``tol`` and the cost's own
    rounding ``noise`` must be wrong. If none is left, we still know that J* is at least 0.
    """
    return max([0.0, *(bound for bound in bounds if bound <= cost * (1 + tol) + noise)])


def gap_scale(cost: float, null_cost: float) -> float:
    """Return the denominator of a relative gap: the cost, but at least 1e-10 J0."""
    return max(cost, 1e-10 * null_cost, 1e-300)


def duality_gap(J: Objective, point: Point, tight: bool) -> float:
    """Return an upper bound on J - J*, or infinity if none is found.

    If ``tight``, the Newton step d moves every weight at which the penalty is differentiable, which
    costs a Hessian. Otherwise it moves only the unpenalised weights, usually in about one pass.
    """
    if is_far_from_minimum(J, point):
        # The allowance for rounding grows with the cost, and out here it would hide real slopes.
        return point.cost  # J* is at least 0
    theta, penalty, noise = point.theta, J.penalty, noise_by_column(J, point)
    # The point's gradient includes the L2 term, so the loss's negative gradient is l2 w - gradient.
    # Three shortcuts come first: no step at all, a step of the intercepts, and a known inverse.
    if not (tight or J.has_unpenalized_features):
        slopes = point.gradient[:, -1].tolist() if J.intercept else [0.0]
        if max(map(abs, slopes)) <= (0.0 if J.coordinates is None else np.ravel(noise)[-1]):
            return _bound(J, point, penalty.l2 * theta - point.gradient, 0.0, noise)
        if (gap := _by_intercepts(J, point, noise)) is not None:
            return gap
    if (H := J.workspace.hessian) and penalty.smooth and H.is_whole_hessian_of(J):
        # J is quadratic, so J - J* is exactly g' H^-1 g / 2.
        return float((H.factor.solve(point.gradient) * point.gradient).sum()) / 2
    return _by_newton_step(J, point, tight, noise)


def _by_newton_step(J: Objective, point: Point, tight: bool, noise: Array | float) -> float:
    """Return the bound for a Newton step d, or infinity if that gives no feasible dual point.

    The step moves the unpenalised weights, and if ``tight`` all whose penalty is differentiable.
    """
    theta, penalty = point.theta, J.penalty
    differentiable, slope = penalty.with_known_slope(theta, point.gradient)
    moved = differentiable & (tight | penalty.unpenalized)
    if J.coordinates is not None and J.is_least_squares and penalty.smooth:
        # Including the constant columns changes no step, and gives the Hessian that solvers use,
        # which then has to be factored only once.
        moved[:, : len(J.coordinates.scale)] |= J.coordinates.scale == 0
    for _ in range(10):  # a further round only adds violated sign constraints, and is rare
        step, slope_left, bend = _newton_step(J, point, slope, moved)
        # The dual point is infeasible if the step leaves a slope on an unpenalised weight. Rounding
        # leaks a little of the other weights' remaining slopes into theirs, so we ignore up to 1e-6
        # of the largest, which is an empirical margin.
        on_unpenalized = np.abs(slope_left[:, penalty.unpenalized]).max(initial=0)
        infeasible = on_unpenalized > 1e-6 * np.abs(slope_left).max()
        if infeasible or not np.isfinite(step).all():
            return np.inf
        change, curvature, tangent_gap = _effect(J, point, step, moved)
        if tangent_gap == np.inf:  # the loss has no such slope, as a probability has none below 0
            return np.inf
        # v is minus the loss's gradient after the step, to first order. On the moved weights,
        # Newton's equation makes that equal to the penalty's slope there, less ``slope_left``.
        # We use this form for them, because it is exactly 0 on an unpenalised weight.
        moved_dual = penalty.l2 * (theta + step) + slope + bend - slope_left
        dual = np.where(moved, moved_dual, penalty.l2 * theta - point.gradient - change)
        # A weight that is only constrained to be positive needs v <= 0. If its v is above 0, we
        # include it in the Newton step and try again.
        violated = penalty.unpenalized & ~moved & (dual > noise)
        if not violated.any():
            if tight and curvature:
                noise = noise * _noise_fraction_after_step(J, point)
            # The bound ignores slopes below the rounding error. Under a weak L2 penalty those can
            # still cause a long step d, so we return at least its L2 term, sum_j l2_j d_j^2 / 2.
            # Under a non-smooth penalty, a weight that would cross 0 stops there, and is left out.
            goes_all_the_way = penalty.smooth | (theta * (theta + step) > 0)
            l2_of_step = float((penalty.l2 * step**2).sum(where=goes_all_the_way)) / 2
            return max(_bound(J, point, dual, tangent_gap * curvature, noise), l2_of_step)
        moved = moved | violated
    return np.inf


def is_far_from_minimum(J: Objective, point: Point) -> bool:
    """Whether the point costs far more than the model without features, or its cost overflows."""
    without_features = J.null_cost if J.intercept else J.baseline.cost_at_zero
    if point.cost <= MAX_COST_RATIO * without_features:
        return False
    # A user's penalty may be large or infinite at 0, so it must count in the comparison.
    return not point.cost <= MAX_COST_RATIO * (
        without_features + J.penalty.value(np.zeros(J.shape))
    )


def gap_estimate(J: Objective, point: Point) -> float:
    """Estimate the gap without reading the data, assuming optimal unpenalised weights."""
    return _bound(
        J, point, J.penalty.l2 * point.theta - point.gradient, 0.0, noise_by_column(J, point)
    )


def noise_by_column(J: Objective, point: Point) -> Array | float:
    """Return the rounding error in each column's gradient, or 0 if J is not standardised."""
    return 0.0 if J.coordinates is None else gradient_noise(J, point) * J.coordinates.rms


def _noise_fraction_after_step(J: Objective, point: Point) -> float:
    """Return the fraction of the gradient's rounding error to allow after a Newton step.

    The bound ignores slopes up to ``gradient_noise``, which can hide that times sum_j |w_j| of the
    gap. It matters only where the weights are so large that their terms cancel, which we take to be
    from a millionth of J. Under least squares, the step absorbs most of the residuals' errors. So
    there we allow only ``null_direction_noise``, with the margin of 8 that ``gradient_noise`` has.
    """
    noise = gradient_noise(J, point)
    matters = noise * point.size > 1e-6 * max(point.cost, 1e-10 * J.null_cost)
    return 8 * null_direction_noise(J, point) / noise if matters and J.is_least_squares else 1.0


def _bound(
    J: Objective, point: Point, dual: Array, step_term: float, noise: Array | float
) -> float:
    """Evaluate the module's bound for v = ``dual``. ``step_term`` is t d' H_loss d."""
    c, gap = J.penalty.dual_gap(point.theta, dual, noise)
    if c < 1:
        gap += (1 - c) * J.loss_part(point)
    return max(gap, 0.0) + c * step_term


def gap_at_dual_point(J: Objective, point: Point, R: Array) -> float:
    """Return the bound for a solver's own guess R at the rows' derivatives, or infinity.

    Newton's quadratic model predicts the derivatives R at its minimum. There v = -R' diag(s) A is a
    slope of the penalty, so penalty*(v) is finite. Under L1 or a weak L2, the true derivatives come
    as close to that only after another step or two.
    """
    if J.has_unpenalized_features:  # their v must be 0, which takes a Newton step on all of them
        return np.inf
    # We write R as loss'(z) + H U, for a change U in the scores. Any U gives a valid bound, because
    # v is computed from it, so clipping U can only make the bound looser.
    U = J.row_hessians(point).solve(R - J.row_derivatives(point))
    U = U.clip(-LARGEST_SCORE_CHANGE, LARGEST_SCORE_CHANGE)
    gap = _by_intercepts(J, point, noise_by_column(J, point), U)
    return np.inf if gap is None or np.isnan(gap) else gap


def _by_intercepts(
    J: Objective, point: Point, noise: Array | float, U: Array | None = None
) -> float | None:
    """Return the bound for a step d that moves only the intercepts, or None.

    Such a step shifts all rows' scores equally, so it needs only a K x K Hessian. If U is given,
    the scores move by U first, and the step cancels the slope that then remains. None means that
    this shortcut does not apply.
    """
    if not (J.has_column_of_ones and point.loss and point.loss.scores is not None):
        return None
    rows, H, g = J.rows, J.row_hessians(point), point.gradient[:, -1]
    if U is not None:
        g = g + rows.weight @ H.times(U)
    if (step := _intercept_step(J, H, g) if J.intercept else 0 * g) is None:
        return None
    U = step[None] if U is None else U + step
    change = H.times(U)
    if (loss_gap := _tangent_distance(J, point, U, change)) == np.inf:
        return np.inf
    dual = -point.loss.gradient - rows.X.transposed_times(rows.weight[:, None] * change)
    dual[:, J.shape[1] - J.intercept :] = 0.0
    c, penalty_gap = J.penalty.dual_gap(point.theta, dual, noise)
    loss_gap = c * loss_gap + (1 - c) * J.loss_part(point)
    if loss_gap > penalty_gap and c < 1 and J.strictly_convex:
        # Measured directly, the distance to the tangent of slope c R grows only as (1 - c)^2.
        # c R - loss'(z) = c * change - (1 - c) loss'(z)
        change = c * change - (1 - c) * J.row_derivatives(point)
        loss_gap = min(loss_gap, _tangent_distance(J, point, H.solve(change), change))
    return max(penalty_gap, 0.0) + loss_gap


def _tangent_distance(J: Objective, point: Point, U: Array, change: Array) -> float:
    """Bound the mean distance from the loss to its tangent of slope loss'(z) + change."""
    factor = J.loss.tangent_gap(point.scores, J.rows.y, U, change)
    return (
        factor * max(float((J.rows.weight @ (change * U)).sum()), 0.0)
        if factor < np.inf
        else np.inf
    )


def _intercept_step(J: Objective, H: RowHessians, g: Array) -> Array | None:
    """Return Newton's step for the intercepts' gradient g, or None if they lack curvature."""
    if len(null := J.null_directions):
        curvature, basis = np.linalg.eigh(H.mean(J.rows.weight) + null.T @ null)
    else:
        curvature, basis = J.rows.weight @ H.diagonal, None
    if not min(curvature.tolist()) > MIN_INTERCEPT_CURVATURE * J.max_curvature:
        return None
    return -g / curvature if basis is None else -basis @ (g @ basis / curvature)


class _NewtonStep(NamedTuple):
    step: Array
    #: The part of the slope in the null space of H, which no step can cancel.
    slope_left: Array
    #: The change in the non-smooth penalty's own slope over the step, to first order.
    bend: Array


def _newton_step(J: Objective, point: Point, slope: Array, moved: Array) -> _NewtonStep:
    """Return the Newton step on the ``moved`` weights, given the non-smooth penalty's ``slope``."""
    g, (slope_left, bend) = point.gradient + slope, np.zeros((2, *J.shape))
    if (step := _step_by_products(J, point, g, moved)) is not None:
        return _NewtonStep(step, slope_left, bend)
    step = np.zeros(J.shape)
    for part, H in independent_parts(J, point, moved):
        C = J.penalty.take(part[1]).curvature_root(point.theta[part])
        factor = H.factor if C is None else H.factor_with(C)
        step[part] = -factor.solve(g[part], null_direction_noise(J, point))
        slope_left[part] = factor.unsolved(slope[part])
        bend[part] = 0.0 if C is None else C @ step[part] @ C
        # A row whose loss is linear or saturated can have a slope but no curvature.
        if not J.is_least_squares:
            flat = factor.unsolved(point.gradient[part])
            if _exceeds_rounding(J, point, np.abs(flat).max(), H.noise.max()):
                slope_left[part] += flat
    return _NewtonStep(step, slope_left, bend)


def _step_by_products(J: Objective, point: Point, g: Array, moved: Array) -> Array | None:
    """Find the Newton step by conjugate gradients, if H is expensive to form.

    None tells the caller to form H. The step is infinite if they fail and H is too large to form.
    """
    work, stored = hessian_work(J, moved), J.data.n_stored
    if work > MAX_HESSIAN_WORK:
        step, done = solve_by_products(J, point, -g, moved, 1e-6, 5000, _residual_floor(J, point))
        return step if done else np.full(J.shape, np.inf)
    if (
        stored < J.data.n_rows * J.shape[1]
        and work > max(SPARSE_WORK * stored, SMALL_WORK)
        and J.coordinates
    ):
        most = min(int(work / stored / 30), 2000)
        step, done = solve_by_products(J, point, -g, moved, 0.0, most, _residual_floor(J, point))
        return step if done else None
    return None


def _residual_floor(J: Objective, point: Point) -> float:
    """Return the residual at which conjugate gradients may stop.

    A slope this small changes J by a millionth only along a direction in which the standardised
    design has a singular value below 1e-10.
    """
    return 1e-13 * (J.baseline.steepness * max(point.cost, 1e-10 * J.null_cost)) ** 0.5


def _exceeds_rounding(J: Objective, point: Point, slope: float, column_noise: float) -> bool:
    """Whether a slope along a direction without curvature is more than rounding error.

    Rounding can make a slope of the columns' own error times the size of the loss's derivatives,
    plus the error in the gradient. A larger slope counts if it is not tiny beside the typical
    derivative. A row of small weight does give a tiny slope, which still counts if it would change
    J over a distance as long as the weights. The factors 10 and 1e-9 are empirical margins.
    """
    size, distance = J.baseline.slope or 1.0, np.abs(point.theta).sum()
    if not (slope > 1e-9 * size or slope * distance > 1e-9 * point.cost):
        return False
    # Near a perfect fit the derivatives are far below their typical size, so we measure them.
    size_here = min(size, J.over_scores(partial(_squared_derivatives, J.loss), point) ** 0.5)
    return slope > 10 * column_noise * size_here + gradient_noise(J, point)


def _squared_derivatives(loss: Loss, rows: Rows, Z: Array) -> float:
    """Return these rows' part of the mean squared derivative. All rows' weights add up to 1."""
    return float((rows.weight @ loss.derivative(Z, rows.y) ** 2).sum())


_Linearized = tuple[Array, float, float]


def _effect(J: Objective, point: Point, step: Array, moved: Array) -> _Linearized:
    """Return ``_linearize`` over all the data, without a pass if the Hessian is known."""
    if not (np.abs(step) * J.max_curvature > noise_by_column(J, point)).any():
        return np.zeros(J.shape), 0.0, 0.0
    if point.loss and point.loss.hessian:
        H, longest_row = point.loss.hessian
        factor = J.loss.tangent_gap_within(longest_row * np.linalg.norm(step, axis=1).max())
        if factor < np.inf:
            change = H @ step.ravel()
            return change.reshape(J.shape), float(change @ step.ravel()), factor
    return J.over_scores(partial(_linearize, J.loss, step, moved), point, _combine)


def _linearize(loss: Loss, step: Array, moved: Array, rows: Rows, Z: Array) -> _Linearized:
    """Return H_loss d, d' H_loss d and the tangent gap t, for the step d on these rows.

    The first is needed only for weights that the step holds fixed, so it is 0 if all are ``moved``.
    """
    U, H = rows.score_changes(step), loss.hessian(Z, rows.y)
    change = H.times(U)
    factor, change = loss.tangent_gap(Z, rows.y, U, change), rows.weight[:, None] * change
    product = np.zeros_like(step) if moved.all() else rows.X.transposed_times(change)
    # Summing change * U would lose all its digits if the step moves some row's scores very far.
    return product, max(float(rows.weight @ H.along(U)), 0.0), factor


def _combine(a: _Linearized, b: _Linearized) -> _Linearized:
    """Combine the results of ``_linearize`` for two blocks of rows."""
    return a[0] + b[0], a[1] + b[1], max(a[2], b[2])
