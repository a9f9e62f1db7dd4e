"""The regularisation path: minimise J at many strengths of its penalty.

Each fit starts from the solution for the previous, stronger penalty (a warm start), as in Friedman,
Hastie and Tibshirani (2010), "Regularization Paths for Generalized Linear Models via Coordinate
Descent". Specialised path algorithms go first, and ordinary fits do the points that they leave.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..losses import Loss
from ..objective.cost import Objective
from ..objective.summary import summarized
from ..optimizers.base import Optimizer
from . import auto, screened_path
from .alternation import fitted_constant, with_constant
from .diagnosis import Names, diagnose
from .job import Job
from .newton_path import LONGEST_EXTRAPOLATION
from .script_tolerance import ROUNDING, tightened
from .train import center_intercepts, train, with_exact_dependence

#: A hinge or quantile fit gets the last one's slopes only if X has more than this many entries,
#: zeros included. On less data they save little time. Without them, a fit reaches the same minimum
#: as a separate fit does, even if there are several.
SMALL_DATA = 20_000


def at_alpha(J: Objective, alpha: float) -> Objective:
    """J at this alpha, given J at alpha = 1."""
    return replace(J, penalty=J.penalty.times(alpha))


def train_path(
    J: Objective, job: Job, alphas: Array, names: Names, to_estimate: Loss | None = None
) -> Iterator[tuple[Array, Warning | None]]:
    """Yield the weights at each of these decreasing alphas, with that fit's warning or None.

    ``to_estimate`` is a loss whose constant, like Huber's delta, is estimated anew at each alpha.
    """
    J = with_exact_dependence(J, job)  # once, so that no fit has to do it again
    done, start, weakest = 0, None, at_alpha(J, alphas[-1])
    # The path algorithms assume that the loss is the same at every alpha.
    shared = iter(()) if to_estimate else _with_shared_work(J, job, alphas[alphas > 0])
    while (theta := _quietly_next(shared)) is not None:
        done, start = done + 1, theta
        yield theta, None
    past_slopes: list[tuple[float, Array]] = []
    for alpha in alphas[done:]:
        cost, job = at_alpha(J, alpha), job.starting_at(start, _guess_at_slopes(past_slopes, alpha))
        if to_estimate:
            cost = with_constant(cost, to_estimate, fitted_constant(cost, to_estimate))
        result = train(cost, job)
        if result.slopes is None or J.data.n_rows * J.shape[1] <= SMALL_DATA:
            past_slopes = []
        else:
            past_slopes = [*past_slopes[-1:], (alpha, result.slopes)]
        # If that fit compressed the rows into a summary, make one that is accurate enough for the
        # weakest penalty, so that all later alphas can reuse it.
        if weakest.workspace.summary:
            summarized(weakest)
        yield (start := result.theta), diagnose(cost, job, result, names)


def _guess_at_slopes(past: list[tuple[float, Array]], alpha: float) -> Array | None:
    """Extrapolate R, the slopes of the rows' losses, from the last two fits.

    Under a very strong penalty, R is constant. Under one so weak that the loss is 0, R only has to
    balance the penalty, and so is in proportion to alpha. Extrapolating linearly in alpha, rather
    than in its logarithm, is exact in both cases.
    """
    if len(past) < 2 or past[0][0] == past[1][0]:
        return past[-1][1] if past else None
    (first, before), (second, last) = past
    # R = R2 + t (R2 - R1),    where t = (alpha2 - alpha) / (alpha1 - alpha2)
    return last + (last - before) * min((second - alpha) / (first - second), LONGEST_EXTRAPOLATION)


@np.errstate(all="ignore")
def _quietly_next(thetas: Iterator[Array]) -> Array | None:
    """Return the next point or None, without NumPy's warnings. A failed point is refitted."""
    return next(thetas, None)


def allows_path_algorithms(weakest: Objective, job: Job) -> bool:
    """Whether the specialised path algorithms may be used in place of ordinary fits.

    The user must have left the algorithm to us. The problem must also need none of the checks for
    outliers and separation that an ordinary fit makes.
    """
    may_choose = not job.optimizer and job.tol is not None and job.has_ample_iterations
    return (
        may_choose and auto.allows_inexact_steps(weakest) and not weakest.has_unpenalized_features
    )


def _with_shared_work(J: Objective, job: Job, alphas: Array) -> Iterator[Array]:
    """Yield the first points of the path, for as long as the path algorithms converge."""
    if not (len(alphas) and allows_path_algorithms(weakest := at_alpha(J, alphas[-1]), job)):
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
    if len(multiples):
        for found in screened_path.follow(weakest, multiples, theta, tol, job.tol == "auto"):
            yield center_intercepts(J, found)
