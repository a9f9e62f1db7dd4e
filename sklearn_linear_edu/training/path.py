"""Minimise J at many strengths of its penalty, each fit starting from the one before."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..losses import Loss
from ..objective.cost import Objective
from ..objective.summary import summarized
from ..optimizers.base import Optimizer
from . import auto, newton_path
from .diagnosis import Names, diagnose
from .job import Job
from .scale import fitted_scale, with_scale
from .script_tolerance import ROUNDING, tightened
from .train import center_intercepts, train


def at_alpha(J: Objective, alpha: float) -> Objective:
    """J at this alpha, given J at alpha = 1."""
    return replace(J, penalty=J.penalty.times(alpha))


def train_path(
    J: Objective, job: Job, alphas: Array, names: Names, to_estimate: Loss | None = None
) -> Iterator[tuple[Array, Warning | None]]:
    """The weights at each of these falling alphas, and the warning that they call for.

    If a loss is given ``to_estimate``, each alpha has that loss with the scale of its own fit.
    """
    done, start, weakest = 0, None, at_alpha(J, alphas[-1])
    shared = _with_shared_work(J, job, alphas[alphas > 0])
    while (theta := _quietly_next(shared)) is not None:
        done, start = done + 1, theta
        yield theta, None
    for alpha in alphas[done:]:
        cost, job = at_alpha(J, alpha), replace(job, start=start)
        if to_estimate:
            cost = with_scale(cost, to_estimate, fitted_scale(cost, to_estimate))
        result = train(cost, job)
        if weakest.workspace.summary:  # the later alphas can then share one that suits them all
            summarized(weakest)
        yield (start := result.theta), diagnose(cost, job, result, names)


@np.errstate(all="ignore")
def _quietly_next(thetas: Iterator[Array]) -> Array | None:
    return next(thetas, None)


def takes_shortcuts(weakest: Objective, job: Job) -> bool:
    """Whether the route is free, and no audit is needed: that is for outliers and separation."""
    free = not job.optimizer and job.tol is not None and job.is_unhurried
    return free and auto.allows_inexact_steps(weakest) and not weakest.has_unpenalized_features


def _with_shared_work(J: Objective, job: Job, alphas: Array) -> Iterator[Array]:
    """The first points of the path, for as long as the path algorithms converge."""
    if not (len(alphas) and takes_shortcuts(weakest := at_alpha(J, alphas[-1]), job)):
        return
    assert job.tol is not None
    tol = Optimizer.default_tol if job.tol == "auto" else float(job.tol)
    if job.tol_only_tightens and job.tol != "auto":
        tol = max(tightened(tol), ROUNDING)
    multiples, theta = alphas / alphas[-1], J.intercept_only()
    if follow := auto.least_squares_path(weakest):
        for theta in follow(weakest, multiples, tol):
            multiples = multiples[1:]
            yield theta
    for found in newton_path.follow(weakest, multiples, theta, tol) if len(multiples) else ():
        yield center_intercepts(J, found)
