"""Minimise J: run the chosen optimizer, or the plan of "auto", and check the result."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from .._typing import Array
from ..objective.certificate import best_credible_bound
from ..objective.cost import Objective
from ..objective.outputs import certify_worst, has_separate_outputs
from ..optimizers.base import Iterate, Optimizer
from ..optimizers.smoothing import smoothed_if_needed
from ..outliers.targets import with_targets_clipped
from . import auto
from .audit import audit
from .convergence import ConvergenceTest, Reference
from .history import History
from .job import UNLIMITED, Attempt, Job, Result
from .least_norm import with_least_norm
from .loop import run
from .script_tolerance import ROUNDING, train_as_in_a_script


def train(J: Objective, job: Job) -> Result:
    """Minimise J, which is in the user's units."""
    if J.baseline.why_not_convex and not (job.tol is None and _is_rule(job.optimizer)):
        raise ValueError(
            f"{J.baseline.why_not_convex} Only a fit by an update rule with tol=None takes such a "
            "loss, since it claims no minimum. Solvers, summary and regularisation paths need the "
            "true one."
        )
    if job.tol_only_tightens:
        return train_as_in_a_script(J, job, train)
    is_tested = job.tol is not None and not job.steps.streaming
    # Under Huber's loss or the quantile loss, one huge y would make any tolerance meaningless.
    for clipped, clip in with_targets_clipped(J) if is_tested else ():
        result = _minimize(clipped, job, History(J, job))
        if not clip.changes_slopes(J, result.theta):
            omitted = clipped.baseline.to_user_cost(0.0) - J.baseline.to_user_cost(0.0)
            return replace(result, cost=result.cost + omitted, lowest=result.lowest + omitted)
    return _minimize(J, job, History(J, job))


def _is_rule(optimizer: Optimizer | None) -> bool:
    return optimizer is not None and optimizer.is_update_rule


def with_exact_dependence(J: Objective, job: Job) -> Objective:
    """Recompute dependent float32 columns. Update rules such as SGD, and tol=None, keep X."""
    if not J.moments.single or job.tol is None or _is_rule(job.optimizer):
        return J
    from ..objective.dependent_columns import with_dependent_columns_recomputed

    return with_dependent_columns_recomputed(J)


def _minimize(J: Objective, job: Job, history: History) -> Result:
    with np.errstate(all="ignore"):  # an overflow is divergence, and is reported as that
        J = with_exact_dependence(J, job)
        if job.optimizer is None:
            result = _run_auto(J, job, history)
        else:
            optimizer, reference = (
                auto.as_named(J, job.optimizer, job.steps),
                partial(_reference, J, job),
            )
            result = run(J, job, optimizer, job.max_iter, history, cache(reference))
        result = audit(J, job, result, history, _solve_aside)
        if has_separate_outputs(J):
            from .each_output import with_each_output_converged

            result = with_each_output_converged(J, job, result, history, train)
    # Softmax ignores a constant added to all intercepts, so we make them sum to 0. The textbook's
    # iterates stay as they are.
    optimizer, steps = result.optimizer, job.steps
    as_left = optimizer.takes_rate(steps) or (steps.textbook and not optimizer.has_rate)
    return (
        result if as_left or not (J.intercept and len(J.null_directions)) else _centered(J, result)
    )


def _run_auto(J: Objective, job: Job, history: History) -> Result:
    """Run the attempts of the plan in turn, each from where the last ended, until one succeeds."""
    left = budget = UNLIMITED if job.max_iter is None else job.max_iter
    result = None
    for attempt in auto.plan(J, job.tol, job.start is not None, job.has_ample_iterations):
        own_job = replace(job, test_may_form_hessian=attempt.test_may_form_hessian)
        earlier = result
        result = run(J, own_job, attempt.optimizer, _limit(J, job, attempt, left), history)
        if attempt.in_row_space and result.reason == "converged":
            # Bringing the weights back from the space of the rows may cost digits.
            result = _tested_against(J, result, result.lowest, otherwise="stalled")
        # If the user's own ``max_iter`` has run out, they get the last iterate as it is.
        has_iterations_left = len(history) <= budget
        if earlier and result.reason in ("max_iter", "stalled") and has_iterations_left:
            result = _best_of(J, earlier, result, history)
        if attempt.in_row_space and result.reason == "max_iter":
            break  # the next attempt would only take the same steps
        left = budget + 1 - len(history)
        if result.reason not in ("max_iter", "stalled", "diverged") or job.tol is None or not left:
            break
        job = job.starting_at(result.theta, result.slopes)
    assert result is not None
    return with_least_norm(J, job, result, history)


def _limit(J: Objective, job: Job, attempt: Attempt, left: int) -> int:
    """The most iterations for this attempt, if the user's ``max_iter`` has so many left."""
    if job.tol is None and job.max_iter is not None:
        return left
    optimizer = smoothed_if_needed(J, attempt.optimizer)
    if job.max_iter_counts_newton_steps and attempt.optimizer.name == "lbfgs":
        left //= 2  # the other half is for Newton's method, if L-BFGS does not arrive
    return min(optimizer.default_max_iter if attempt.limit is None else attempt.limit, left)


def _best_of(J: Objective, earlier: Result, result: Result, history: History) -> Result:
    """Give a failed attempt's result the earlier weights, or lower bound, if those are better.

    An attempt can end higher than it began, because it may discard a start that it finds too poor.
    """
    if goes_back := earlier.cost < result.cost * (1 - ROUNDING):
        history.add(J, Iterate(J.at(earlier.theta)))
        result = replace(result, theta=earlier.theta, cost=earlier.cost, slopes=earlier.slopes)
        result = replace(result, record=history.record())
    lowest = best_credible_bound([earlier.lowest, result.lowest], result.cost, tol=0.0, noise=0.0)
    if not (goes_back or lowest > result.lowest):
        return result
    tested = _tested_against(J, result, lowest, otherwise=result.reason)
    # A bound of 0 means that no attempt proved one. A cost near 0 then does not show convergence,
    # because J may have no minimum.
    return tested if lowest > 0 else replace(tested, reason=result.reason)


def _tested_against(J: Objective, result: Result, lowest: float, otherwise: str) -> Result:
    """Return the result with the gap and the stop reason that this lower bound on J gives."""
    S = J.standardized
    point, test = (
        S.at(S.from_user(result.theta)),
        ConvergenceTest(S, result.optimizer, result.tol, None),
    )
    certificate = test.certificate_above(point, lowest)
    reason = certificate.reason(otherwise)
    return replace(result, cost=point.cost, gap=certificate.gap, lowest=lowest, reason=reason)


def _solve_aside(J: Objective, optimizer: Optimizer | None, tol: float) -> Result:
    """A solve for the package's own use, which no callback sees and no second solve checks."""
    job = Job(tol=tol)
    if optimizer is None:
        return _run_auto(J, job, History(J, job))
    return run(J, job, optimizer, None, History(J, job))


def _reference(J: Objective, job: Job) -> Reference:
    """Solve J by "auto", far more accurately than the job's own optimizer is asked to."""
    tol = 1e-8 if job.optimizer and job.optimizer.default_tol < 1e-3 else 1e-6
    job = Job(tol=min(tol, job.tol / 100) if isinstance(job.tol, float) else tol)
    result = _minimize(J, job, History(J, job))
    by_output = has_separate_outputs(J) and result.reason == "converged"
    certify_outputs = partial(certify_worst, J, result.theta) if by_output else None
    return Reference(result.lowest, result.reason == "separable", certify_outputs)


def _centered(J: Objective, result: Result) -> Result:
    if result.record.path is not None:
        center_intercepts(J, result.record.path)
    return replace(result, theta=center_intercepts(J, result.theta.copy()))


def center_intercepts(J: Objective, weights: Array) -> Array:
    """Take from theta, or a stack of them, the shift of the intercepts that the loss ignores."""
    # We avoid a matrix product, whose rounding would vary with the size of the stack.
    for direction in J.null_directions if J.intercept else ():
        weights[..., -1] -= direction * (weights[..., -1] * direction).sum(axis=-1, keepdims=True)
    return weights
