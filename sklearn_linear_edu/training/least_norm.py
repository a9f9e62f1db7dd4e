"""Of the many minima that least squares may have, make "auto" return the one of least norm.

The closed form does that by itself, and takes little time if the fit has already factored the
Hessian. Otherwise we search from the fit's minimum. If the search falls short, the closed form
takes over where it is affordable.
"""

from dataclasses import replace

import numpy as np

from ..objective.certificate import gap_scale
from ..objective.cost import Objective
from ..objective.point import Point
from ..optimizers.base import Iterate
from . import auto
from .history import History
from .job import Job, Result
from .loop import run


def with_least_norm(J: Objective, job: Job, result: Result, history: History) -> Result:
    may_have_many = J.is_least_squares and J.has_unpenalized_features and J.penalty.smooth
    if not (may_have_many and J.data.in_memory) or result.optimizer.direct:
        return result
    if result.reason != "converged":
        return result
    if J.summarized:  # a stream has no rows to solve with, and asks only for the least cost
        return result
    is_factored = _has_singular_factor(J)
    if is_factored and (exact := _by_closed_form(J, job, result, history)):
        return exact
    searched = _by_search(J, result)
    if searched.may_not_be_least_norm and not is_factored and auto.closed_form_is_affordable(J):
        return _by_closed_form(J, job, result, history) or searched
    return searched


def _has_singular_factor(J: Objective) -> bool:
    """Whether the fit has factored the whole Hessian, and has found it singular."""
    H = J.workspace.solved and J.workspace.solved.hessian
    return bool(H and H.mask.all() and H.factor.singular)


def _by_search(J: Objective, result: Result) -> Result:
    from ..optimizers.least_norm_search import least_norm_weights

    # The search may raise the cost by a hundredth of what the tolerance has left.
    scale = gap_scale(result.lowest, J.null_cost)
    allowed = (result.tol - result.gap) / 100 * scale
    theta, increase, is_least = least_norm_weights(J, result.theta, allowed)
    cost, gap = result.cost + increase, result.gap + increase / scale
    return replace(result, theta=theta, cost=cost, gap=gap, may_not_be_least_norm=not is_least)


def _by_closed_form(J: Objective, job: Job, last: Result, history: History) -> Result | None:
    """Return the closed form's result, or None if it fails or ``max_iter`` is used up."""
    if len(history) - 1 == job.max_iter:
        return None
    aside = Job(start=last.theta, tol=job.tol)  # it may fail, and then nobody is to see it
    exact = run(J, aside, auto.closed_form(), 1, History(J, aside))
    return _as_next_iteration(J, job, last, exact, history) if exact.reason == "converged" else None


def _as_next_iteration(
    J: Objective, job: Job, last: Result, aside: Result, history: History
) -> Result:
    """Record a solve that was made on the side, and show it to the observers."""
    # We record the solver's own cost and gradient. On J itself, large means would spoil them.
    point = replace(Point.bare(aside.theta), cost=aside.cost)
    history.add(J, Iterate(point, gradient_norm=aside.record.columns["grad_norm"][-1]))
    result = replace(aside, level=last.level, record=history.record())
    if job.observers_stop(1, 1, history.columns["cost"][-1], last.theta.copy, aside.theta.copy):
        return replace(result, reason="callback", gap=np.nan, tol=np.nan, lowest=0.0)
    return result
