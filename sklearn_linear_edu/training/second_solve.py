"""Check a fit by a second solve, if its rows differ greatly in length or in weight.

A duality gap is valid only up to rounding, and a few outlying rows can push all the others below
the rounding error. So we compare a doubtful result with the minimum of a surrogate from
``outliers/rescaling.py``, in which those rows are scaled down. Both sets of weights are then
evaluated on the data as given.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..data.outliers import SAFE_DISTANCE
from ..linalg.factor import EPS
from ..objective.certificate import certify
from ..objective.cost import Objective
from ..objective.row_space import suits_row_space
from ..objective.separation import overshot, saturated_and_flat
from ..optimizers import CoordinateDescent, Newton
from ..optimizers.base import Iterate
from ..outliers.hidden_descent import (
    bound_carries_over,
    hides_descent,
    loses_rank,
    outlier_rounding,
    outlying_rows,
    rescaling_entropy,
    saturated_outliers,
)
from ..outliers.rescaling import (
    SaturatedRows,
    rescaled,
    with_equalized_rows,
    with_outliers_downweighted,
)
from .audit import Solve
from .auto import exact_newton, newton_for_outliers, newton_in_row_space
from .history import History
from .job import Job, Result

#: Weights that differ by more than this factor can hide separated rows, or make some seem so.
UNEVEN = 1e4


def reviewed_if_doubtful(
    J: Objective, job: Job, first: Result, history: History, solve: Solve
) -> Result:
    """Return the first result, or one with a corrected stop reason and perhaps better weights."""
    if first.reason == "converged" and not (J.outliers and hides_descent(J, first.theta)):
        if _may_hide_separation(J, first.theta) and _separable(J, first, first.theta, solve):
            return replace(first, reason="separable", gap=np.nan, lowest=first.cost)
        return first
    if not (J.is_least_squares or J.baseline.all_unattained):
        return _without_surrogate(J, first, solve)
    # Penalised features may have saturated the rows that would rule out separation.
    if first.reason == "separable":
        doubtful = not J.penalty.unpenalized.all() or J.outliers or _uneven(J)
        doubtful = doubtful and not _separable(J, first, first.theta, solve)
    else:
        doubtful = (
            (J.baseline.all_unattained and _may_continue(job, history)) or J.outliers or _uneven(J)
        )
    return _reviewed(J, job, first, history, solve) if doubtful else first


def _without_surrogate(J: Objective, first: Result, solve: Solve) -> Result:
    """Audit a fit whose loss has no surrogate. A doubtful result is reported as "stalled"."""
    if J.may_be_separable and _separable(J, first, first.theta, solve):
        return replace(first, reason="separable", gap=np.nan, lowest=first.cost)
    if first.reason == "separable" or (J.outliers and hides_descent(J, first.theta)):
        gap = first.cost / (1e-10 * J.null_cost)
        tol = first.optimizer.default_tol
        reason = "stalled" if gap > tol or first.reason == "separable" else first.reason
        return replace(first, reason=reason, gap=gap, tol=tol, lowest=0.0)
    return first


def _may_continue(job: Job, history: History) -> bool:
    """Whether a second solve may count as one more iteration of the chosen optimizer."""
    takes_newton_steps = job.optimizer is None or isinstance(
        job.optimizer, Newton | CoordinateDescent
    )
    return takes_newton_steps and len(history) - 1 != job.max_iter


def _reviewed(J: Objective, job: Job, first: Result, history: History, solve: Solve) -> Result:
    """Solve a second time, and let that solve's lower bound decide whether the fit converged."""
    assert job.tol is not None
    tol = first.optimizer.default_tol if job.tol == "auto" else float(job.tol)
    surrogate, theta, lowest = _second_opinion(J, first, tol, solve)
    point, other = J.at(first.theta), J.at(theta)
    best = other if other.cost < point.cost else point
    if best is other and _may_continue(job, history):
        point = other
        history.add(J, Iterate(point))
    result = replace(first, theta=point.theta, cost=point.cost, record=history.record(), tol=tol)
    if J.may_be_separable and _separable(J, first, best.theta, solve):
        return replace(result, reason="separable", gap=np.nan, lowest=best.cost)
    # A lower bound above a cost that we have reached is wrong, so we fall back on J* >= 0.
    if lowest > best.cost * (1 + tol) + 1e-13 * surrogate.null_cost:
        lowest = 0.0
    cost = point.cost + outlier_rounding(J, point.theta) - _rounding(surrogate, point.theta)
    certificate = certify(cost, cost - lowest, surrogate.null_cost, tol)
    missed = "max_iter" if len(history) - 1 == job.max_iter else "stalled"
    return replace(result, reason=certificate.reason(missed), gap=certificate.gap, lowest=lowest)


def _uneven(J: Objective) -> bool:
    """Whether the rows' weights differ enough to mislead the test for separation."""
    return J.may_be_separable and J.moments.max_weight > UNEVEN * J.moments.min_weight


def _may_hide_separation(J: Objective, theta: Array) -> bool:
    """Whether a fit that seems to have converged could be on separable data."""
    if not J.may_be_separable:
        return False
    S = J.standardized
    return bool(J.outliers) or _uneven(J) or saturated_and_flat(S, S.from_user(theta))


def _second_opinion(
    J: Objective, first: Result, tol: float, solve: Solve
) -> tuple[Objective, Array, float]:
    """Solve a surrogate. Return it, the weights at its minimum, and a lower bound on J*."""
    if J.is_least_squares:
        surrogate, fraction = with_outliers_downweighted(J, reach=1e6)
        second = solve(surrogate, None, tol / 10)
        # The surrogate's bound omits the cost of outlying rows that contradict each other. So we
        # use the first solve's bound too, where it can be trusted.
        sound = first.cost > 1e-10 * J.null_cost and not loses_rank(J)
        return surrogate, second.theta, max(fraction * second.lowest, sound * first.lowest)
    found, lowest = [], 0.0
    for saturated in _guesses(J, first.theta):
        surrogate = rescaled(J, saturated)
        second = _solve_surrogate(surrogate, tol / 10, solve)
        found.append(J.at(second.theta))
        if bound_carries_over(J, saturated, surrogate, second.theta):
            bound = second.lowest - rescaling_entropy(J, saturated, second.theta)
            lowest = max(lowest, bound)
            if bound >= (1 - tol) * second.cost:
                break
    return surrogate, min(found, key=lambda point: point.cost).theta, lowest


def _solve_surrogate(J: Objective, tol: float, solve: Solve) -> Result:
    """Solve a classifier's surrogate by Newton's method, in the row space if that works."""
    if suits_row_space(J):
        by_rows = solve(J, newton_in_row_space(for_outliers=True), tol)
        if by_rows.reason == "converged":
            return by_rows
    return solve(J, newton_for_outliers(J), tol)


def _guesses(J: Objective, theta: Array) -> Iterator[SaturatedRows]:
    """Yield guesses at which outlying rows are saturated, the more likely one first.

    One guess is all of them, and the other is read from the first fit's weights theta. That is the
    better one, unless a few rows that are outlying in many columns have misled the fit.
    """
    usual_first = not J.outliers or J.survey.has_outlying_rows
    if usual_first:
        yield SaturatedRows(J.loss, J.outliers)
    if J.outliers:
        yield SaturatedRows(J.loss, saturated_outliers(J, J.standardized, theta), theta)
    if not usual_first:
        yield SaturatedRows(J.loss, J.outliers)


def _separable(J: Objective, first: Result, theta: Array, solve: Solve) -> bool:
    """Whether the classes are separable, tested on rows of equal weight and similar length."""

    def is_separable(even: Objective) -> bool:
        result = solve(even, exact_newton(even), 1e-6)
        return result.reason == "separable" or overshot(even, even.from_user(result.theta))

    outliers = J.outliers and J.outliers.among(J.penalty.unpenalized[J.outliers.columns])
    if not is_separable(with_equalized_rows(J, outliers)):
        return False
    # If outlying rows contradict each other, scaling them down has dropped a constraint. Then we
    # also test the rows at their own lengths.
    contradict = outlying_rows(J, outliers, theta, SAFE_DISTANCE)["unsettled"]
    return (
        not contradict or first.reason == "separable" or is_separable(with_equalized_rows(J, None))
    )


def _rounding(J: Objective, theta: Array) -> float:
    """Return the cost of rounding the weights to float64, which no solver could avoid."""
    sizes = np.append(np.sqrt(J.moments.variance + J.moments.mean**2), [1.0] * J.intercept)
    return min(float(EPS * (np.abs(theta) @ sizes).sum()) ** 2, 1e-13 * J.null_cost)
