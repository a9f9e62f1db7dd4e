"""Decide whether a finished fit is in doubt, so that ``second_solve.py`` has to check it."""

from collections.abc import Callable

from ..objective.cost import Objective
from ..optimizers.base import Optimizer
from .history import History
from .job import Job, Result

#: A function that minimises a cost to a tolerance. An optimizer of None means "auto".
Solve = Callable[[Objective, Optimizer | None, float], Result]
#: Least squares skips the audit only if its cost is above this fraction of J0 ...
MIN_RELATIVE_COST = 1e-4
#: ... and the least eigenvalue of its Hessian, scaled to a unit diagonal, is above this.
MIN_WEAKEST = 1e-7


def audit(J: Objective, job: Job, first: Result, history: History, solve: Solve) -> Result:
    """Return the first result, or one with a corrected stop reason and perhaps better weights."""
    checkable = first.reason in ("converged", "separable", "stalled", "max_iter")
    # A gradient method's result is compared with a reference solve, which has had its own audit.
    if not checkable or job.tol is None or job.patience or first.optimizer.has_rate:
        return first
    # Only outliers and separable classes can make a certificate of convergence mislead.
    if first.reason == "converged" and (
        _is_well_conditioned(J, first) or not (J.outliers or J.may_be_separable)
    ):
        return first
    from .second_solve import reviewed_if_doubtful

    return reviewed_if_doubtful(J, job, first, history, solve)


def _is_well_conditioned(J: Objective, first: Result) -> bool:
    """Whether this is least squares with sizeable residuals and a well-conditioned Hessian.

    Only indicator columns may be dependent. Outliers can hide nothing then, so we need not
    search for them.
    """
    H, m = J.workspace.solved and J.workspace.solved.hessian, J.moments
    if not (
        H
        and J.penalty.smooth
        and H.mask.shape[1] == J.shape[1]
        and H.mask[0, : len(m.mean)].all()
        and first.cost > MIN_RELATIVE_COST * J.null_cost
    ):
        return False
    dependent = H.factor.dependent[: len(m.mean)]
    return H.factor.weakest > MIN_WEAKEST and m.are_indicators[dependent].all()
