"""Minimise J at many strengths of its penalty, each fit starting from the one before."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..accelerate import lasso_path
from ..accelerate.problem import foresee
from ..objective.cost import Objective, Point
from ..optimizers import CoordinateDescent
from .diagnosis import Names, diagnose
from .job import Job
from .judge import Judge
from .train import train


def at_alpha(J: Objective, alpha: float) -> Objective:
    """J at this alpha, given J at alpha = 1."""
    return replace(J, penalty=J.penalty.times(alpha))


def train_path(
    J: Objective, job: Job, alphas: Array, names: Names
) -> Iterator[tuple[Array, Warning | None]]:
    """The weights at each of these falling alphas, and the warning that they call for."""
    thetas = _proved_together(J, job, alphas[alphas > 0])
    yield from ((theta, None) for theta in thetas)
    start, weakest = thetas[-1] if thetas else None, at_alpha(J, alphas[-1])
    for alpha in alphas[len(thetas) :]:
        cost, job = at_alpha(J, alpha), replace(job, start=start)
        result = train(cost, job)
        foresee(weakest)
        yield (start := result.theta), diagnose(cost, job, result, names)


def _proved_together(J: Objective, job: Job, alphas: Array) -> list[Array]:
    """The first points of the path, as far as an acceleration gives them and the judge agrees.

    They need no audit, which is for outliers and separation: ``suits`` rules out both.
    """
    if job.optimizer or job.tol is None or job.max_iter is not None or not len(alphas):
        return []
    weakest, tol = at_alpha(J, alphas[-1]), job.tol

    def proved(cost: Objective, point: Point) -> bool:
        return Judge(cost, CoordinateDescent(), tol, None).certify(point, tight=False) is not None

    with np.errstate(all="ignore"):
        suits = lasso_path.suits(weakest)
        return list(lasso_path.follow(weakest, alphas / alphas[-1], proved)) if suits else []
