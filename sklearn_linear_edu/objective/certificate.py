"""Prove how far a point can be from the minimum: a duality gap.

Any guess R at the minimum's residuals p - y gives a lower bound on J*, if its probabilities are
in [0, 1] and the penalty can balance its pull v = -R' diag(s) A. An unpenalised weight can
balance nothing, so the current residuals will not do. The guess used here is the residuals that
a Newton step d on those weights would leave, to first order: R + H_n (A d)_n. Then

    J - J* <= c d' H_loss d + (1 - c) loss + sum_j [penalty_j(w_j) + penalty_j*(c v_j) - c v_j w_j]

where * is the convex conjugate, and c <= 1 shrinks v to what the L1 terms can hold. The first
two terms bound the loss's share of the gap: KL <= chi^2 gives one, and convexity in c the other.
If d moves every non-zero weight too, the bound is about the Newton decrement, and tight.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows
from .cost import Objective, Point
from .hessian import conjugate_gradients, gathered, hessian_work, independent_parts
from .losses import Loss

#: The most multiply-adds to spend on a Hessian, before conjugate gradients stand in for it.
MAX_HESSIAN_WORK = 3e11


def movable(J: Objective, theta: Array) -> Array:
    """The weights that are not held at a kink."""
    return (theta != 0) | ~J.penalty.kinked


def duality_gap(J: Objective, point: Point, tight: bool) -> float:
    """An upper bound on J - J*, or infinity. ``tight`` costs a Hessian; else about one pass."""
    theta, penalty = point.theta, J.penalty
    if (
        not (tight or J.has_free_features)
        and (np.abs(point.gradient) <= _noise(J, point))[:, penalty.free].all()
    ):
        return gap_estimate(J, point)  # the intercepts are right already
    solved = movable(J, theta) & (tight | penalty.free)
    for _ in range(10):
        step, unsolved = _newton_step(J, point, solved)
        # An unpenalised weight cannot hold its share of a slope that no step balances.
        stranded = np.abs(unsolved[:, penalty.free]).max(initial=0) > 1e-6 * np.abs(unsolved).max()
        if stranded or not np.isfinite(step).all():
            return np.inf
        change, curvature, fall = _effect(J, point, step, solved)
        if fall > 0.5:  # some probability would head below 0
            return np.inf
        balanced = penalty.l2 * (theta + step) + penalty.l1 * np.sign(theta) - unsolved
        pull = np.where(solved, balanced, penalty.l2 * theta - point.gradient - change)
        # A weight with no penalty but ``positive`` cannot hold a pull upwards: let it move too.
        pulled = penalty.free & ~solved & (pull > _noise(J, point))
        if not pulled.any():
            return _bound(J, point, pull, curvature)
        solved = solved | pulled
    return np.inf


def gap_estimate(J: Objective, point: Point) -> float:
    """What the cheap bound comes to if the unpenalised weights are right. It reads no data."""
    return _bound(J, point, J.penalty.l2 * point.theta - point.gradient, 0.0)


def _noise(J: Objective, point: Point) -> Array | float:
    return 0.0 if J.coordinates is None else J.gradient_noise(point) * J.coordinates.spread


def _bound(J: Objective, point: Point, pull: Array, curvature: float) -> float:
    theta, penalty, noise = point.theta, J.penalty, _noise(J, point)
    c, gap = 1.0, 0.0
    if not penalty.smooth:
        size = np.where(penalty.positive, pull, np.abs(pull)) - noise
        over = np.nonzero((size > penalty.l1) & (penalty.l1 > 0) & (penalty.l2 == 0))
        c = float(np.min(penalty.l1[over[1]] / size[over], initial=1.0))
        held = penalty.absorbed(c * pull)
        gap = float((penalty.l1 * np.abs(theta) - held * theta).sum())
        pull = c * pull - held
    if c < 1:
        gap += (1 - c) * (point.cost - penalty.value(theta))
    if penalty.l2.any():
        gap += _l2_share(J, theta, pull, noise)
    return max(gap, 0.0) + c * curvature * (0.5 if J.loss.quadratic else 1.0)


def _l2_share(J: Objective, theta: Array, pull: Array, noise: Array | float) -> float:
    """sum_j (v_j - l2_j w_j)^2 / (2 l2_j)"""
    penalty = J.penalty
    excess = pull - penalty.l2 * theta
    if J.coordinates is not None:
        excess = np.maximum(np.abs(excess) - noise, 0)
    squares = np.einsum("kj,kj->j", excess, excess)
    return float((squares / np.where(penalty.l2 > 0, 2 * penalty.l2, np.inf)).sum())


def _newton_step(J: Objective, point: Point, solved: Array) -> tuple[Array, Array]:
    """The step on the ``solved`` weights, and the part of the L1 slope that no step balances."""
    slope = J.penalty.l1 * np.sign(point.theta)
    g = point.gradient + slope
    step, unsolved = np.zeros(J.shape), np.zeros(J.shape)
    if hessian_work(J, solved) > MAX_HESSIAN_WORK:
        step, done = conjugate_gradients(J, point.theta, -g, solved, 1e-6, 5000)
        return (step if done else np.full(J.shape, np.inf)), unsolved
    for part, H in independent_parts(J, point.theta, solved):
        step[part] = -H.factor.solve(g[part], J.weak_noise(point))
        if not J.loss.quadratic:  # saturated rows can leave a slope where there is no curvature
            flat = np.abs(H.factor.unsolved(point.gradient[part])).max()
            step[part] += np.inf if flat > 10 * (H.noise.max() + 1e-10) else 0.0
        unsolved[part] = H.factor.unsolved(slope[part])
    return step, unsolved


_Linearized = tuple[Array, float, float]


def _effect(J: Objective, point: Point, step: Array, solved: Array) -> _Linearized:
    """``_linearize`` over all the data, without a pass if the answer is at hand."""
    if not (np.abs(step) > _noise(J, point)).any():
        return np.zeros(J.shape), 0.0, 0.0
    if known := gathered(J, point.theta):
        change, fall = known[0] @ step.ravel(), 2 * known[1] * np.linalg.norm(step, axis=1).max()
        if fall <= 0.5:
            return change.reshape(J.shape), float(change @ step.ravel()), fall
    return J.data.reduce(partial(_linearize, J.loss, point.theta, step, solved), _combine)


def _linearize(loss: Loss, theta: Array, step: Array, solved: Array, rows: Rows) -> _Linearized:
    """H_loss d, d' H_loss d, and the largest share of itself that any probability loses."""
    Z, U = rows.scores(theta), rows.X.times(step)
    change = rows.weight[:, None] * loss.hessian_times(Z, U)
    fall = 2 * float(max(U.max(initial=0.0), -U.min(initial=0.0)))  # a bound, which mostly serves
    if fall > 0.5:
        fall = float(np.max(loss.fall(Z, U), initial=0.0, where=rows.weight[:, None] > 0))
    product = np.zeros_like(step) if solved.all() else rows.X.transposed_times(change)
    return product, max(float((change * U).sum()), 0.0), fall


def _combine(a: _Linearized, b: _Linearized) -> _Linearized:
    return a[0] + b[0], a[1] + b[1], max(a[2], b[2])
