"""``tol`` and ``max_iter`` as a script that was written for scikit-learn means them.

scikit-learn's ``tol=1e-4`` bounds the gradient, and ours bounds the cost, which near the minimum is
about the gradient's square. Read as ours, the same number would give a much rougher fit. So for the
estimators with scikit-learn's names, we make the default fit first, and then go on to a gap of
``tol`` squared if that is smaller. For example, 1e-4 asks for 1e-8, and 0.1 for the default 1e-6.
"""

from collections.abc import Callable
from dataclasses import replace

from ..objective.cost import Objective
from .job import Job, Result

Train = Callable[[Objective, Job], Result]
#: A relative gap that cannot be told from rounding.
ROUNDING = 1e-12


def tightened(tol: float) -> float:
    """The relative gap to aim at for scikit-learn's tol. It is never above tol or the default."""
    return min(max(tol**2, ROUNDING / 100), 1e-6, tol)


def train_as_in_a_script(J: Objective, job: Job, train: Train) -> Result:
    is_direct, tol = _sklearn_solves_directly(J), job.tol
    job = replace(job, tol_only_tightens=False, max_iter_counts_newton_steps=tol is not None)
    if tol is not None and job.max_iter and is_direct:
        job = replace(job, max_iter=None)
    if not isinstance(tol, float):
        return train(J, job)

    def go_on(last: Result, tol: float, limit: int | None) -> Result:
        on = replace(job, start=last.theta, earlier=last.record, level=last.level)
        return train(J, replace(on, tol=tol, max_iter=limit, max_iter_counts_newton_steps=False))

    aim = tightened(min(tol, ROUNDING) if is_direct else tol)
    result = train(J, replace(job, tol="auto"))
    if result.reason == "converged" and result.gap > aim:
        done = len(result.record.columns["cost"]) - 1
        further = go_on(result, aim, None if job.max_iter is None else max(job.max_iter - done, 0))
        if further.reason == "stalled" or (further.reason == "max_iter" and result.gap <= tol):
            # Rounding allows no more, or tol itself is met. The first verdict then stands, and it
            # holds all the more for weights with a smaller gap.
            further = replace(
                further, reason=result.reason, may_not_be_least_norm=result.may_not_be_least_norm
            )
            return further if further.gap < result.gap else result
        result = further
    if result.reason in ("max_iter", "stalled") and result.gap <= max(tol, ROUNDING):
        # The fit fell short of the aim, but perhaps not of tol itself, so we test it against that.
        tested = go_on(result, max(tol, ROUNDING), 0)
        return tested if tested.reason == "converged" else result
    return result if result.gap <= tol else replace(result, tol=tol)


def _sklearn_solves_directly(J: Objective) -> bool:
    """scikit-learn solves dense least squares exactly, whatever tol and max_iter say."""
    return J.data.in_memory and not J.is_sparse and J.is_least_squares and J.penalty.smooth
