"""Minimise J at many strengths of its penalty, each fit starting from the one before."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..accelerate import auto, chord_path, lasso_path, newton_path, ridge_path
from ..accelerate.problem import foresee
from ..losses import Loss
from ..objective.cost import Objective, Point
from ..objective.outputs import costs_and_scales, has_separate_outputs
from ..optimizers import Newton
from .diagnosis import Names, diagnose
from .job import Job
from .judge import Judge
from .scale import fitted_scale, with_scale
from .train import ROUNDING, center_intercepts, tightened, train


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
    quick = _proved_quickly(J, job, alphas[alphas > 0])
    while (theta := _quietly_next(quick)) is not None:
        done, start = done + 1, theta
        yield theta, None
    for alpha in alphas[done:]:
        cost, job = at_alpha(J, alpha), replace(job, start=start)
        if to_estimate:
            cost = with_scale(cost, to_estimate, fitted_scale(cost, to_estimate))
        result = train(cost, job)
        foresee(weakest)
        yield (start := result.theta), diagnose(cost, job, result, names)


@np.errstate(all="ignore")
def _quietly_next(thetas: Iterator[Array]) -> Array | None:
    return next(thetas, None)


def takes_shortcuts(weakest: Objective, job: Job) -> bool:
    """Whether the route is free, and no audit is needed: that is for outliers and separation."""
    free = not job.optimizer and job.tol is not None and job.is_unhurried
    return free and auto.is_plain(weakest) and not weakest.has_free_features


def _proved_quickly(J: Objective, job: Job, alphas: Array) -> Iterator[Array]:
    """The first points of the path, as far as the accelerations give them with a proof."""
    if not (len(alphas) and takes_shortcuts(weakest := at_alpha(J, alphas[-1]), job)):
        return
    if job.tol_only_tightens and isinstance(job.tol, float):
        job = replace(job, tol=max(tightened(job.tol), ROUNDING))
    assert job.tol is not None
    tol = Newton.default_tol if job.tol == "auto" else float(job.tol)
    multiples, theta = alphas / alphas[-1], J.intercept_only()

    def proved(cost: Objective, point: Point) -> bool:
        judge = Judge(cost, Newton(), tol, None)
        if judge.last_word(point, point) != "converged":
            return False
        if not has_separate_outputs(cost):
            return True
        user = replace(J, penalty=J.penalty.times(alphas[done]))
        return judge.gap <= each_tol * costs_and_scales(user, cost.to_user(point.theta))[1].min()

    quickest: Iterable[Array] = ()
    if J.is_least_squares and weakest.penalty.smooth:
        quickest = ridge_path.follow(weakest, multiples, tol)
    elif J.is_least_squares and J.shape[0] == 1:
        quickest = lasso_path.follow(weakest, multiples, tol)
    elif chord_path.suits(weakest):
        quickest = chord_path.follow(weakest, multiples, theta, tol)
    for theta in quickest:
        multiples = multiples[1:]
        yield theta
    if not len(multiples):
        return
    aim, each_tol, done = job.tol, tol, len(alphas) - len(multiples)
    if has_separate_outputs(J):
        # A gap in the sum may lie wholly in the smallest output, so it must be that much smaller.
        scales = costs_and_scales(weakest, J.intercept_only())[1]
        aim = tol = tol * float(scales.min() / scales.sum()) / 10
        if tol < ROUNDING:
            return
    for found in newton_path.follow(weakest, multiples, theta, aim, proved):
        yield center_intercepts(J, found)
        done += 1
