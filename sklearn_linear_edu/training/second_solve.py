"""A second opinion on a fit whose rows are far from alike, in length or in weight.

A solver's proof holds up to rounding, and a few rows can put the rest below that. So a doubtful
result is held against the minimum of a stand-in from ``objective/taming.py``, and J is evaluated
afresh, on the data as given.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..data.outliers import HARMLESS
from ..linalg.factor import EPS
from ..objective.certificate import certify
from ..objective.cost import Objective
from ..objective.row_space import suits_row_space
from ..objective.separation import overshot, saturated_and_flat
from ..optimizers import CoordinateDescent, Newton
from ..optimizers.base import Iterate, Optimizer
from ..outliers.hidden_descent import (
    hides_descent,
    let_go,
    loses_rank,
    outlier_rounding,
    outlying_rows,
    rescaling_entropy,
    stands_in,
)
from ..outliers.rescaling import SaturatedRows, evened, lightened, rescaled
from .auto import exact_newton, newton_for_outliers, newton_in_row_space
from .history import History
from .job import Job, Result

#: Minimises a cost to a tolerance: with one optimizer, or given None as "auto" would.
Solve = Callable[[Objective, Optimizer | None, float], Result]
#: Weights that differ by more than this factor can hide separated rows, or make some seem so.
UNEVEN = 1e4


def audit(J: Objective, job: Job, first: Result, history: History, solve: Solve) -> Result:
    """The result as it stands, or with a new verdict, and better weights if any were found."""
    judged = first.reason in ("converged", "separable", "stalled", "max_iter")
    # A gradient method is judged against a solve that was itself audited.
    if not judged or job.tol is None or job.patience or first.optimizer.has_rate:
        return first
    if first.reason == "converged" and _is_well_conditioned(J, first):
        return first
    if first.reason == "converged" and not (J.outliers and hides_descent(J, first.theta)):
        if _may_hide_separation(J, first.theta) and _separable(J, first, first.theta, solve):
            return replace(first, reason="separable", gap=np.nan, lowest=first.cost)
        return first
    if not (J.is_least_squares or J.baseline.all_unattained):
        return _without_stand_in(J, first, solve)
    if first.reason == "separable":  # penalised features may have saturated the rows that object
        doubtful = not J.penalty.unpenalized.all() or J.outliers or _uneven(J)
        doubtful = doubtful and not _separable(J, first, first.theta, solve)
    else:
        doubtful = (
            (J.baseline.all_unattained and _may_go_on(job, history)) or J.outliers or _uneven(J)
        )
    return _reviewed(J, job, first, history, solve) if doubtful else first


def _is_well_conditioned(J: Objective, first: Result) -> bool:
    """Least squares that is far from an exact fit, and in which only indicators are dependent.

    Outliers can hide nothing then, which spares the search for them.
    """
    H, m = J.workspace.solved and J.workspace.solved.hessian, J.moments
    if not (
        H
        and J.penalty.smooth
        and H.mask.shape[1] == J.shape[1]
        and H.mask[0, : len(m.mean)].all()
        and first.cost > 1e-4 * J.null_cost
    ):
        return False
    dependent = H.factor.dependent[: len(m.mean)]
    return H.factor.weakest > 1e-7 and m.are_indicators[dependent].all()


def _without_stand_in(J: Objective, first: Result, solve: Solve) -> Result:
    """For a loss whose far rows cannot be pulled in: a verdict in doubt is withdrawn."""
    if J.may_be_separable and _separable(J, first, first.theta, solve):
        return replace(first, reason="separable", gap=np.nan, lowest=first.cost)
    if first.reason == "separable" or (J.outliers and hides_descent(J, first.theta)):
        unproved = first.cost / (1e-10 * J.null_cost)
        tol = first.optimizer.default_tol
        reason = "stalled" if unproved > tol or first.reason == "separable" else first.reason
        return replace(first, reason=reason, gap=unproved, tol=tol, lowest=0.0)
    return first


def _may_go_on(job: Job, history: History) -> bool:
    """Whether a second solve may count as one more iteration of the chosen optimizer."""
    takes_newton_steps = job.optimizer is None or isinstance(
        job.optimizer, Newton | CoordinateDescent
    )
    return takes_newton_steps and len(history) - 1 != job.max_iter


def _reviewed(J: Objective, job: Job, first: Result, history: History, solve: Solve) -> Result:
    """The result after a second solve, whose lower bound decides the verdict."""
    assert job.tol is not None
    tol = first.optimizer.default_tol if job.tol == "auto" else float(job.tol)
    stand_in, theta, lowest = _second_opinion(J, first, tol, solve)
    point, other = J.at(first.theta), J.at(theta)
    best = other if other.cost < point.cost else point
    if best is other and _may_go_on(job, history):
        point = other
        history.add(J, Iterate(point))
    result = replace(first, theta=point.theta, cost=point.cost, record=history.record(), tol=tol)
    if J.may_be_separable and _separable(J, first, best.theta, solve):
        return replace(result, reason="separable", gap=np.nan, lowest=best.cost)
    if lowest > best.cost * (1 + tol) + 1e-13 * stand_in.null_cost:  # then it is no lower bound
        lowest = 0.0
    cost = point.cost + outlier_rounding(J, point.theta) - _rounding(stand_in, point.theta)
    certificate = certify(cost, cost - lowest, stand_in.null_cost, tol)
    missed = "max_iter" if len(history) - 1 == job.max_iter else "stalled"
    return replace(result, reason=certificate.reason(missed), gap=certificate.gap, lowest=lowest)


def _uneven(J: Objective) -> bool:
    return J.may_be_separable and J.moments.heaviest > UNEVEN * J.moments.lightest


def _may_hide_separation(J: Objective, theta: Array) -> bool:
    if not J.may_be_separable:
        return False
    S = J.standardized
    return bool(J.outliers) or _uneven(J) or saturated_and_flat(S, S.from_user(theta))


def _second_opinion(
    J: Objective, first: Result, tol: float, solve: Solve
) -> tuple[Objective, Array, float]:
    """The stand-in, the weights at its minimum, and a lower bound on J."""
    if J.is_least_squares:
        stand_in, share = lightened(J, reach=1e6)
        second = solve(stand_in, None, tol / 10)
        # The stand-in's bound leaves out what far rows cost if they contradict each other.
        sound = first.cost > 1e-10 * J.null_cost and not loses_rank(J)
        return stand_in, second.theta, max(share * second.lowest, sound * first.lowest)
    found, lowest = [], 0.0
    for saturated in _guesses(J, first.theta):
        stand_in = rescaled(J, saturated)
        second = _carefully(stand_in, tol / 10, solve)
        found.append(J.at(second.theta))
        if stands_in(J, saturated, stand_in, second.theta):
            bound = second.lowest - rescaling_entropy(J, saturated, second.theta)
            lowest = max(lowest, bound)
            if bound >= (1 - tol) * second.cost:
                break
    return stand_in, min(found, key=lambda point: point.cost).theta, lowest


def _carefully(J: Objective, tol: float, solve: Solve) -> Result:
    if suits_row_space(J):
        by_rows = solve(J, newton_in_row_space(for_outliers=True), tol)
        if by_rows.reason == "converged":
            return by_rows
    return solve(J, newton_for_outliers(J), tol)


def _guesses(J: Objective, theta: Array) -> Iterator[SaturatedRows]:
    """What the first fit shows is the better guess, unless far rows blinded it."""
    usual_first = not J.outliers or J.survey.has_outlying_rows
    if usual_first:
        yield SaturatedRows(J.loss, J.outliers)
    if J.outliers:
        yield SaturatedRows(J.loss, let_go(J, J.standardized, theta), theta)
    if not usual_first:
        yield SaturatedRows(J.loss, J.outliers)


def _separable(J: Objective, first: Result, theta: Array, solve: Solve) -> bool:
    def is_separable(even: Objective) -> bool:
        result = solve(even, exact_newton(even), 1e-6)
        return result.reason == "separable" or overshot(even, even.from_user(result.theta))

    outliers = J.outliers and J.outliers.among(J.penalty.unpenalized[J.outliers.columns])
    if not is_separable(evened(J, outliers)):
        return False
    # Where far rows contradict each other, shortening them has dropped a constraint.
    contradict = outlying_rows(J, outliers, theta, HARMLESS)["unsettled"]
    return not contradict or first.reason == "separable" or is_separable(evened(J, None))


def _rounding(J: Objective, theta: Array) -> float:
    """What rounding the weights to float64 costs on the usual rows, which is no miss."""
    sizes = np.append(np.sqrt(J.moments.variance + J.moments.mean**2), [1.0] * J.intercept)
    return min(float(EPS * (np.abs(theta) @ sizes).sum()) ** 2, 1e-13 * J.null_cost)
