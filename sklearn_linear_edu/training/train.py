"""Minimise J: run the chosen optimizer, or those of "auto" in turn, and audit the result."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from .._typing import Array
from ..accelerate import auto
from ..accelerate.express import express
from ..accelerate.finished import Finished
from ..accelerate.least_norm import shortened
from ..accelerate.preconditioned import PreconditionedLBFGS
from ..accelerate.row_space import RowSpaceNewton
from ..objective.cost import Objective, Point
from ..objective.far_targets import with_targets_pulled_in
from ..objective.outputs import costs_and_scales, has_separate_outputs, largest_gap, of_output
from ..optimizers import SAGA
from ..optimizers.base import Iterate, Optimizer
from ..optimizers.smoothing import Smoothing
from .audit import audit
from .history import History
from .job import UNLIMITED, Job, Result
from .judge import Judge, Reference
from .loop import run

#: A relative gap that no one can tell from rounding.
ROUNDING = 1e-12


def train(J: Objective, job: Job) -> Result:
    if job.tol_only_tightens and job.tol is not None and job.max_iter and _is_direct_there(J):
        job = replace(job, max_iter=None)
    if job.tol_only_tightens and isinstance(job.tol, float):
        return _at_least_as_exact(J, job, job.tol)
    judged = job.tol is not None and not job.steps.streaming
    for stand_in, clip in with_targets_pulled_in(J) if judged else ():
        result = _train(stand_in, job, History(J, job))
        if not clip.changes_slopes(J, result.theta):
            more = stand_in.baseline.as_written(0.0) - J.baseline.as_written(0.0)
            return replace(result, cost=result.cost + more, lowest=result.lowest + more)
    return _train(J, job, History(J, job))


def tightened(tol: float) -> float:
    """The gap to aim at for scikit-learn's tol. That bounds a slope, whose square is a gap.

    It is never above the default gap or tol itself, and the square alone stops short of rounding.
    """
    return min(max(tol**2, ROUNDING / 100), 1e-6, tol)


def _is_direct_there(J: Objective) -> bool:
    """scikit-learn solves dense least squares exactly, whatever tol and max_iter say."""
    dense = J.data.in_memory and J.data.n_stored == J.data.n_rows * J.shape[1]
    return dense and J.is_least_squares and J.penalty.smooth


def _at_least_as_exact(J: Objective, job: Job, tol: float) -> Result:
    """The default fit, and then on as far as ``tol`` asks and rounding allows."""

    def carried_on(last: Result, tol: float, limit: int | None) -> Result:
        on = replace(job, start=last.theta, earlier=last.record, level=last.level)
        return train(J, replace(on, tol=tol, max_iter=limit, tol_only_tightens=False))

    aim = tightened(min(tol, ROUNDING) if _is_direct_there(J) else tol)
    result = train(J, replace(job, tol="auto"))
    if result.reason == "converged" and result.gap > aim:
        done = len(result.record.columns["cost"]) - 1
        left = None if job.max_iter is None else max(job.max_iter - done, 0)
        further = carried_on(result, aim, left)
        if further.reason == "stalled" or (further.reason == "max_iter" and result.gap <= tol):
            # Rounding allows no more, or tol itself is met: the better of the two has converged.
            further = replace(further, reason="converged", may_be_long=result.may_be_long)
            return further if further.gap < result.gap else result
        result = further
    if result.reason in ("max_iter", "stalled") and result.gap <= max(tol, ROUNDING):
        # It fell short of the aim, but perhaps not of tol. Judge it afresh, audit and all.
        judged = carried_on(result, max(tol, ROUNDING), 0)
        return judged if judged.reason == "converged" else result
    return result if result.gap <= tol else replace(result, tol=tol)


def _train(J: Objective, job: Job, history: History) -> Result:
    with np.errstate(all="ignore"):  # an overflow is divergence, and is reported as that
        if job.is_ordinary and (finished := express(J)):
            result = _of_express(J, finished, history)
        else:
            result = audit(J, job, _run(J, job, history), history, _solve)
        if has_separate_outputs(J):
            result = _with_each_output_converged(J, job, result, history)
    # Softmax ignores a constant added to all intercepts. The user's own rate keeps the textbook's.
    optimizer, steps = result.optimizer, job.steps
    as_left = optimizer.takes_rate(steps) or (steps.textbook and not optimizer.has_rate)
    return result if as_left or not (J.intercept and len(J.idle)) else _centered(J, result)


def _with_each_output_converged(J: Objective, job: Job, joint: Result, history: History) -> Result:
    """Go on with each output that the bound on the sum of the costs does not show to be converged.

    A gradient method needs none of this, because it is compared with the minimum of each output.
    """
    solved_exactly = joint.optimizer.direct and joint.reason == "converged"
    if joint.reason not in ("converged", "stalled") or job.tol is None or job.patience:
        return joint
    if solved_exactly or not joint.optimizer.certifiable:
        return joint
    costs, scales = costs_and_scales(J, joint.theta)
    # The bound holds up to the rounding of the whole cost, which may be more than a small output's.
    size = max(joint.cost, 1e-10 * J.null_cost)
    hidden = 1e-14 * size / scales
    gaps = joint.gap * size / scales + np.where(hidden > 1e-12, hidden, 0.0)
    pending = np.flatnonzero(~(gaps <= max(joint.tol, 1e-13)))
    if not len(pending):
        return replace(joint, gap=float(np.clip(gaps.max(), joint.gap, joint.tol)))
    done = len(joint.record.columns["cost"]) - 1 if job.earlier is None else len(history) - 1
    left = None if job.max_iter is None else max(job.max_iter - done, 0)
    theta, reason = joint.theta.copy(), "converged"
    for k in pending.tolist():
        own = Job(job.optimizer, job.steps, theta[k : k + 1], left, job.tol)
        result = train(of_output(J, k), own)
        theta[k], costs[k], gaps[k] = result.theta[0], result.cost, result.gap
        reason = reason if result.reason == "converged" else result.reason
    cost, gap = float(costs.sum()), float(gaps.max())
    lowest = max(joint.lowest, float((costs / (1 + np.nan_to_num(gaps, nan=np.inf))).sum()))
    result = replace(joint, theta=theta, cost=cost, reason=reason, gap=gap, lowest=lowest)
    if left == 0 or not len(history):
        return result
    history.add(J, Iterate(J.at(theta)))
    return replace(result, record=history.record())


def _run(J: Objective, job: Job, history: History) -> Result:
    if job.optimizer is None:
        return _run_auto(J, job, history)
    return run(J, job, job.optimizer, job.max_iter, history, cache(partial(_reference, J, job)))


def _of_express(J: Objective, finished: Finished, history: History) -> Result:
    optimizer, theta, costs, norms, gap = finished
    cost, record = float(costs[-1]), history.whole(J.baseline.as_written(costs), norms)
    level = max(float(costs[0]), J.baseline.cost_at_zero or 1.0)
    verdict = "converged", gap / max(cost - gap, 1e-300), optimizer.default_tol, cost - gap
    return Result(theta, cost, optimizer, *verdict, level, None, record)


def _run_auto(J: Objective, job: Job, history: History) -> Result:
    """Each optimizer of the plan carries on from the last, until one of them succeeds."""
    left = budget = UNLIMITED if job.max_iter is None else job.max_iter
    for optimizer, limit in auto.choose(J, job.tol):
        own = (Smoothing(optimizer) if J.has_kinks else optimizer).default_max_iter
        all_wanted = job.tol is None and job.max_iter is not None
        limit = left if all_wanted else min(own if limit is None else limit, left)
        cheap_steps = isinstance(optimizer, PreconditionedLBFGS | SAGA)
        if job.tol_only_tightens and cheap_steps and job.tol is not None:
            limit = min(limit, left // 2)  # a script's max_iter may be meant for Newton's steps
        result = run(J, job, optimizer, limit, history)
        if isinstance(optimizer, RowSpaceNewton):
            if result.reason == "max_iter":  # the next stage would only take the same steps
                break
            result = _on_all_columns(J, result) if result.reason == "converged" else result
        left = budget + 1 - len(history)
        if result.reason not in ("max_iter", "stalled", "diverged") or job.tol is None or not left:
            break
        job = replace(job, start=result.theta)
    many_minima = J.is_least_squares and J.has_free_features and J.penalty.smooth
    if many_minima and J.data.in_memory and result.reason == "converged" and not optimizer.direct:
        return _of_least_norm(J, job, result, history)
    return result


def _of_least_norm(J: Objective, job: Job, result: Result, history: History) -> Result:
    """By a search from this minimum or, if that falls short, by a factorisation."""
    scale = max(result.lowest, 1e-10 * J.null_cost, 1e-300)
    theta, more, least = shortened(J, result.theta, (result.tol - result.gap) / 100 * scale)
    if (
        not least
        and len(history) - 1 != job.max_iter
        and (direct := auto.affordable_closed_form(J))
    ):
        aside = Job(start=result.theta, tol=job.tol)  # it may fail, and then nobody is to see it
        exact = run(J, aside, direct, 1, History(J, aside))
        if exact.reason == "converged":
            return _as_next_iteration(J, job, result, exact, history)
    cost, gap = result.cost + more, result.gap + more / scale
    return replace(result, theta=theta, cost=cost, gap=gap, may_be_long=not least)


def _as_next_iteration(
    J: Objective, job: Job, last: Result, aside: Result, history: History
) -> Result:
    """Record a solve that was made on the side, and show it to the observers."""
    # The solver's own cost and gradient: on J itself, large means would drown them.
    point = replace(Point.bare(aside.theta), cost=aside.cost)
    history.add(J, Iterate(point, gradient_norm=aside.record.columns["grad_norm"][-1]))
    result = replace(aside, level=last.level, record=history.record())
    if job.observers_stop(1, 1, history.columns["cost"][-1], last.theta.copy, aside.theta.copy):
        return replace(result, reason="callback", gap=np.nan, tol=np.nan, lowest=0.0)
    return result


def _on_all_columns(J: Objective, result: Result) -> Result:
    """The verdict once the weights are back from the space of the rows, which may cost digits."""
    S = J.standardized
    point = S.at(S.from_user(result.theta))
    gap = Judge(S, result.optimizer, result.tol, None).gap_above(point, result.lowest)
    reason = "converged" if gap <= result.tol else "stalled"
    return replace(result, cost=point.cost, gap=gap, reason=reason)


def _solve(J: Objective, optimizer: Optimizer | None, tol: float) -> Result:
    """A solve on the side, which nothing watches or audits."""
    job = Job(tol=tol)
    history = History(J, job)
    return (
        _run_auto(J, job, history) if optimizer is None else run(J, job, optimizer, None, history)
    )


def _reference(J: Objective, job: Job) -> Reference:
    tol = 1e-8 if job.optimizer and job.optimizer.default_tol < 1e-3 else 1e-6
    job = Job(tol=min(tol, job.tol / 100) if isinstance(job.tol, float) else tol)
    result = _train(J, job, History(J, job))
    each = has_separate_outputs(J) and result.reason == "converged"
    by_output = partial(largest_gap, J, result.theta) if each else None
    return Reference(result.lowest, result.reason == "separable", by_output)


def _centered(J: Objective, result: Result) -> Result:
    if result.record.path is not None:
        center_intercepts(J, result.record.path)
    return replace(result, theta=center_intercepts(J, result.theta.copy()))


def center_intercepts(J: Objective, weights: Array) -> Array:
    """Take from theta, or a stack of them, the shift of the intercepts that the loss ignores."""
    for idle in J.idle if J.intercept else ():  # no matrix product: its rounding varies with shape
        weights[..., -1] -= idle * (weights[..., -1] * idle).sum(axis=-1, keepdims=True)
    return weights
