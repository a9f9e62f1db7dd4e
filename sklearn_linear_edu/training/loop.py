"""The loop that runs every optimizer: take an iterate, record it, and ask whether to stop.

``user`` is the cost in the user's units. J is the same cost in the coordinates that the optimizer
prefers, which are often those of standardised columns.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ..data import memory
from ..objective.certificate import is_far_from_minimum
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.rounding import score_noise
from ..optimizers.base import Iterate, Optimizer
from ..optimizers.smoothing import smoothed_if_needed
from .convergence import Reference
from .history import History
from .job import UNLIMITED, Job, Result
from .sample_start import sample_start, suits_sample_start
from .stopping import StoppingRule


def run(
    user: Objective,
    job: Job,
    optimizer: Optimizer,
    limit: int | None,
    history: History,
    reference: Callable[[], Reference] | None = None,
) -> Result:
    """Run one optimizer for up to ``limit`` iterations, or up to its own limit if that is None."""
    optimizer = smoothed_if_needed(user, optimizer)
    limit = optimizer.iteration_limit(user, job.steps) if limit is None else limit
    _check_path_size(user, job, optimizer, limit)

    J = optimizer.prepare(user, job.steps)
    user.workspace.solved = None if J.workspace is user.workspace else J.workspace
    start = _start(user, J, job, optimizer)
    if not len(history):
        history.add(J, start)
    stopping_rule = StoppingRule(user, J, job, optimizer, limit, history, start, reference)
    iterates = _iterates(J, job, optimizer, start, limit)
    if job.start is not None and _may_restart(job, optimizer) and _is_poor_start(J, start.point):
        # Under an exponential loss, each Newton step from a very high score lowers it by only 1. So
        # our first step goes straight back to the usual start, the intercept-only model.
        usual = Iterate(J.at(J.penalty.clip(J.from_user(user.intercept_only()))), remaining=np.inf)
        iterates = chain([usual], _iterates(J, job, optimizer, usual, limit))
    for iterate in islice(iterates, limit):
        history.add(J, iterate)
        if stopping_rule.stops_at(iterate):
            break
    return stopping_rule.result()


def _start(user: Objective, J: Objective, job: Job, optimizer: Optimizer) -> Iterate:
    """Return the first iterate, from the given weights if there are any.

    Otherwise a textbook method starts from zero, and any other from the intercept-only model or
    from a better guess.
    """
    textbook = _follows_textbook(job, optimizer)
    if job.start is None:
        usual = np.zeros(J.shape) if textbook else user.intercept_only()
        theta = J.penalty.clip(J.from_user(usual))
        if job.max_iter == 0:
            return Iterate(J.at(theta))
        if suits_sample_start(J, optimizer) and not textbook:
            return Iterate(sample_start(J, theta))
        return Iterate(optimizer.first_guess(J, theta))
    theta = user.penalty.clip(job.start)
    # Moving along a null direction, such as adding one vector to every class of a softmax, leaves
    # the loss unchanged. At the minimum, the weights under a smooth penalty have no component along
    # those directions, so we remove it now.
    if len(J.null_directions) and not textbook:
        theta = theta - J.null_directions.T @ J.null_directions @ theta * ~user.penalty.nonsmooth
    last = J.workspace.last
    # On a path the previous fit ended here, and reusing its loss saves a pass over the data.
    if last and last.loss and np.array_equal(J.to_user(last.theta), theta):
        return Iterate(J.with_penalty(last.theta, last.loss))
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
    """Whether the start is very poor, or has weights so large that the scores lose digits."""
    return is_far_from_minimum(J, point) or score_noise(J, point) > 1e-8 * J.baseline.score_size


def _may_restart(job: Job, optimizer: Optimizer) -> bool:
    """Whether we may replace the given start, which a textbook method must never do."""
    return not (_follows_textbook(job, optimizer) or optimizer.direct)


def _follows_textbook(job: Job, optimizer: Optimizer) -> bool:
    """Whether the user expects exactly the iterates that the textbook's formula gives."""
    steps = job.steps
    return steps.textbook or optimizer.is_update_rule or optimizer.takes_rate(steps)


def _iterates(
    J: Objective, job: Job, optimizer: Optimizer, start: Iterate, limit: int
) -> Iterator[Iterate]:
    """Yield the optimizer's iterates.

    With ``tol=None`` the user wants exactly ``max_iter`` of them, so if a solver finishes early we
    repeat its last one.
    """
    now = start
    for now in optimizer.iterate(J, start.point, job.steps):
        yield now
    while job.tol is None and job.max_iter not in (None, UNLIMITED) and not optimizer.direct:
        yield now if now.updates is None else replace(now, updates=now.updates[-1:])


def _check_path_size(J: Objective, job: Job, optimizer: Optimizer, limit: int) -> None:
    """Refuse a ``keep_path`` whose stored weights could exceed the memory limit."""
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
