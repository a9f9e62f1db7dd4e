"""The one loop over an optimizer's iterates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import numpy as np

from ..matrices import memory
from ..objective.cost import Objective
from ..optimizers import auto
from ..optimizers.base import Iterate, Optimizer
from ..optimizers.least_norm import shortened
from ..optimizers.update_rule import UpdateRule
from .audit import audit
from .divergence import EXPLODED, ended_worse, starting_level
from .history import History
from .job import UNLIMITED, Job, Result
from .judge import Judge, Reference


def train(J: Objective, job: Job) -> Result:
    """Minimise J with the job's optimizer, or with those that "auto" chooses."""
    history = History(J, job.validation, job.keep_path, job.earlier)
    with np.errstate(all="ignore"):  # an overflow is divergence, and is reported as that
        if job.optimizer is None:
            result = _run_auto(J, job, history)
        else:
            own = job.optimizer.iteration_limit(J, job.steps)
            limit = own if job.max_iter is None else job.max_iter
            result = _run(J, job, job.optimizer, limit, history, cache(partial(_reference, J, job)))
        result = audit(J, job, result, history, _solve)
    # Softmax ignores a constant added to all intercepts. The user's own rate keeps the textbook's.
    centers = J.loss.coupled and J.intercept and not result.optimizer.takes_rate(job.steps)
    return _with_centered_intercepts(result) if centers else result


def _run_auto(J: Objective, job: Job, history: History) -> Result:
    """Each optimizer of the plan carries on from the last, until one of them succeeds."""
    left = budget = UNLIMITED if job.max_iter is None else job.max_iter
    for optimizer, limit in auto.choose(J, judged=job.tol is not None):
        limit = left if job.tol is None and job.max_iter is not None else min(limit, left)
        result = _run(J, job, optimizer, limit, history, None)
        left, job = budget + 1 - len(history), replace(job, start=result.theta)
        if result.reason not in ("max_iter", "stalled", "diverged") or job.tol is None or not left:
            break
    many_minima = J.loss.quadratic and J.has_free_features and J.penalty.smooth
    if many_minima and J.data.in_memory and result.reason == "converged" and not optimizer.direct:
        return replace(result, theta=shortened(J, result.theta))
    return result


def _solve(J: Objective, optimizer: Optimizer | None, tol: float) -> Result:
    """A solve on the side, which nothing watches or audits."""
    job, history = Job(tol=tol), History(J, None, None, None)
    if optimizer is None:
        return _run_auto(J, job, history)
    return _run(J, job, optimizer, optimizer.default_max_iter, history, None)


def _reference(J: Objective, job: Job) -> Reference:
    tol = 1e-8 if job.optimizer and job.optimizer.default_tol < 1e-3 else 1e-6
    result = train(J, Job(tol=min(tol, job.tol / 100) if isinstance(job.tol, float) else tol))
    return Reference(result.lowest, result.reason == "separable")


def _run(
    user: Objective,
    job: Job,
    optimizer: Optimizer,
    limit: int,
    history: History,
    reference: Callable[[], Reference] | None,
) -> Result:
    """Follow one optimizer's iterates until there is a reason to stop."""
    _check_path_size(user, job, optimizer, limit)
    J = optimizer.prepare(user, job.steps)
    now = before = best = _start(user, J, job, optimizer)
    if not len(history):
        history.add(J, now)
    judge = None if job.tol is None else Judge(J, optimizer, job.tol, reference)
    level = max(job.level or now.point.cost, starting_level(user))
    reason, done, lowest_score, waited = None, 0, _score(job, history, now), 0
    for done, iterate in enumerate(islice(_iterates(J, job, optimizer, now), limit), start=1):
        before, now = now, iterate
        history.add(J, now)
        score, waited = _score(job, history, now), waited + 1
        if score < lowest_score:
            best, lowest_score, waited = now, score, 0
        weights = partial(before.user_weights, J), partial(now.user_weights, J)
        if not (now.point.cost <= EXPLODED * level or optimizer.direct):
            reason = "diverged"
        elif any([observe(done, limit, now.point.cost, *weights) for observe in job.observers]):
            reason = "callback"
        elif waited == job.patience:
            reason = "early_stopping"
        elif judge:
            reason = judge.verdict(now, before.point)
        if reason:
            break
    if reason in (None, "early_stopping") and ended_worse(
        user, optimizer, job.steps, now, level, judged=bool(judge)
    ):
        reason = "diverged"
    if job.patience and best is not now and reason not in ("diverged", "callback"):
        reason = "early_stopping"
    if reason is None and judge:
        reason = judge.last_word(now.point, before.point)
    ran_out = not judge or (done == limit and not optimizer.direct) or done == job.max_iter
    reason = reason or ("max_iter" if ran_out else "stalled")
    final = best if reason == "diverged" or job.patience else now
    return _result(J, final, optimizer, reason, judge, level, history)


def _with_centered_intercepts(result: Result) -> Result:
    theta, path = result.theta.copy(), result.record.path
    for weights in [theta] if path is None else [theta, path]:
        weights[..., -1] -= weights[..., -1].mean(axis=-1, keepdims=True)
    return replace(result, theta=theta)


def _result(
    J: Objective,
    final: Iterate,
    optimizer: Optimizer,
    reason: str,
    judge: Judge | None,
    level: float,
    history: History,
) -> Result:
    theta, cost = final.user_weights(J), final.point.cost
    gap, tol, lowest = np.nan, np.nan, cost if reason == "separable" else 0.0
    if judge and reason in ("converged", "max_iter", "stalled"):
        gap, tol, lowest = judge.relative_gap(final.point), judge.tol, max(cost - judge.gap, 0.0)
    state = None if reason == "diverged" else final.state
    return Result(theta, cost, optimizer, reason, gap, tol, lowest, level, state, history.record())


def _score(job: Job, history: History, iterate: Iterate) -> float:
    """What ranks the latest iterate: its validation loss if that is watched, or else its cost."""
    return history.columns["val_loss"][-1] if job.patience else iterate.point.cost


def _start(user: Objective, J: Objective, job: Job, optimizer: Optimizer) -> Iterate:
    """Update rules start from zero, and solvers from the intercept-only model, unless told."""
    textbook = isinstance(optimizer, UpdateRule) or optimizer.takes_rate(job.steps)
    if job.start is None:
        usual = np.zeros(J.shape) if textbook else user.intercept_only()
        theta = J.from_user(usual)
        return Iterate(J.at(theta if job.max_iter == 0 else optimizer.first_guess(J, theta)))
    theta = user.penalty.clip(job.start)
    if J.loss.coupled and not textbook:  # at the minimum, these sum to 0 over the classes
        theta = theta - theta.mean(axis=0) * ~user.penalty.kinked
    point = J.at(J.from_user(theta))
    if not np.isfinite(point.cost):
        raise ValueError("The cost overflows at the starting weights. Start from smaller ones.")
    return Iterate(point)


def _iterates(J: Objective, job: Job, optimizer: Optimizer, start: Iterate) -> Iterator[Iterate]:
    """Where a set number of iterations is wanted, a solver that has arrived stays where it is."""
    now = start
    for now in optimizer.iterate(J, start.point, job.steps):
        yield now
    while job.tol is None and job.max_iter not in (None, UNLIMITED) and not optimizer.direct:
        yield now


def _check_path_size(J: Objective, job: Job, optimizer: Optimizer, limit: int) -> None:
    if job.keep_path is None:
        return
    if job.keep_path == "update" and isinstance(optimizer, UpdateRule):
        limit *= -(-J.n_weighted // optimizer.batch_size(J, job.steps))
    size = J.shape[0] * J.shape[1]
    memory.require(
        float(limit) * size,
        f"keep_path={job.keep_path!r}, for up to {limit:,} sets of {size:,} weights,",
        "Lower max_iter, or use "
        + ('keep_path="epoch".' if job.keep_path == "update" else "keep_path=None."),
    )
