"""The one loop over an optimizer's iterates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ..data import memory
from ..objective.certificate import is_far
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.rounding import score_noise
from ..optimizers.base import Iterate, Optimizer
from ..optimizers.smoothing import Smoothing
from ..optimizers.update_rule import UpdateRule
from .block_average import block_average, suits_block_average
from .convergence import Reference
from .history import History
from .job import UNLIMITED, Job, Result
from .stopping import StoppingRule


def run(
    user: Objective,
    job: Job,
    optimizer: Optimizer,
    limit: int | None,
    history: History,
    reference: Callable[[], Reference] | None = None,
) -> Result:
    """Follow one optimizer until there is a reason to stop. A ``limit`` of None is its own."""
    if user.is_nonsmooth and not isinstance(optimizer, UpdateRule):  # a rule takes the subgradient
        optimizer = Smoothing(optimizer)
    limit = optimizer.iteration_limit(user, job.steps) if limit is None else limit
    _check_path_size(user, job, optimizer, limit)

    J = optimizer.prepare(user, job.steps)
    user.workspace.solved = None if J.workspace is user.workspace else J.workspace
    start = _start(user, J, job, optimizer)
    if not len(history):
        history.add(J, start)
    referee = StoppingRule(user, J, job, optimizer, limit, history, start, reference)
    iterates = _iterates(J, job, optimizer, start, limit)
    if job.start is not None and _may_restart(job, optimizer) and _is_poor_start(J, start.point):
        # Under an exponential loss, each Newton step from far out lowers the scores by only 1.
        # So the first step goes straight back to the usual start.
        usual = Iterate(J.at(J.penalty.clip(J.from_user(user.intercept_only()))), remaining=np.inf)
        iterates = chain([usual], _iterates(J, job, optimizer, usual, limit))
    for iterate in islice(iterates, limit):
        history.add(J, iterate)
        if referee.stops_at(iterate):
            break
    return referee.result()


def _start(user: Objective, J: Objective, job: Job, optimizer: Optimizer) -> Iterate:
    """The textbook starts from zero, and a solver left to itself from the intercept-only model."""
    textbook = _follows_textbook(job, optimizer)
    if job.start is None:
        usual = np.zeros(J.shape) if textbook else user.intercept_only()
        theta = J.penalty.clip(J.from_user(usual))
        if job.max_iter == 0:
            return Iterate(J.at(theta))
        if suits_block_average(J) and not (textbook or optimizer.has_rate):
            return Iterate(block_average(J, theta))
        return Iterate(optimizer.first_guess(J, theta))
    theta = user.penalty.clip(job.start)
    if len(J.null_directions) and not textbook:  # at the minimum, smooth weights have no idle part
        theta = theta - J.null_directions.T @ J.null_directions @ theta * ~user.penalty.nonsmooth
    last = J.workspace.last
    if last and last.loss and np.array_equal(J.to_user(last.theta), theta):
        return Iterate(J.with_penalty(last.theta, last.loss))  # a path saves a pass here
    point = J.at(J.penalty.clip(J.from_user(theta)))
    if np.isfinite(point.cost):
        return Iterate(point)
    if job.max_iter == 0 or not _may_restart(job, optimizer):
        raise ValueError(
            "The cost overflows at the starting weights. Start from smaller ones, or use "
            'optimizer="auto", which can leave such a start.'
        )
    return Iterate(replace(point, cost=np.inf), gradient_norm=np.inf)


def _is_poor_start(J: Objective, point: Point) -> bool:
    """Whether it is far out, or has weights so large that their terms cancel and lose digits."""
    return is_far(J, point) or score_noise(J, point) > 1e-8 * J.baseline.score_size


def _may_restart(job: Job, optimizer: Optimizer) -> bool:
    """Whether the optimizer is free to leave its start by a step that is not the textbook's."""
    return not (_follows_textbook(job, optimizer) or optimizer.direct)


def _follows_textbook(job: Job, optimizer: Optimizer) -> bool:
    steps = job.steps
    return steps.textbook or isinstance(optimizer, UpdateRule) or optimizer.takes_rate(steps)


def _iterates(
    J: Objective, job: Job, optimizer: Optimizer, start: Iterate, limit: int
) -> Iterator[Iterate]:
    """Where a set number of iterations is wanted, a solver that has arrived stays where it is."""
    all_wanted = job.tol is None and not job.patience
    now, steps = start, job.steps
    if isinstance(optimizer, UpdateRule):
        steps = replace(steps, sure_epochs=limit if all_wanted else 1)
    for now in optimizer.iterate(J, start.point, steps):
        yield now
    while job.tol is None and job.max_iter not in (None, UNLIMITED) and not optimizer.direct:
        yield now if now.updates is None else replace(now, updates=now.updates[-1:])


def _check_path_size(J: Objective, job: Job, optimizer: Optimizer, limit: int) -> None:
    if job.keep_path is None:
        return
    if job.keep_path == "update":
        limit *= optimizer.updates_per_iteration(J, job.steps)
    size = J.shape[0] * J.shape[1]
    memory.require(
        float(limit) * size,
        f"keep_path={job.keep_path!r}, for up to {limit:,} sets of {size:,} weights,",
        "Lower max_iter, or use "
        + ('keep_path="epoch".' if job.keep_path == "update" else "keep_path=None."),
    )
