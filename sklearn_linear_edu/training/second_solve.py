"""Check a fit by a second solve, if its rows differ greatly in length or in weight.

A duality gap is valid only up to rounding, and a few outlying rows can push all the others below
the rounding error. So we compare a doubtful result with the minimum of a surrogate from
``outliers/``, in which those rows are scaled down. Both sets of weights are then evaluated on the
data as given.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..data.matrix import MOST_COPIED_ENTRIES
from ..data.outliers import SAFE_DISTANCE
from ..linalg.factor import EPS
from ..objective.certificate import Certificate, best_credible_bound, certify, gap_scale
from ..objective.cost import Objective
from ..objective.hessian import hessian_work
from ..objective.point import Point
from ..objective.row_space import suits_row_space
from ..objective.separation import overshot, saturated_and_flat, separates
from ..optimizers import CoordinateDescent, Newton
from ..optimizers.base import Iterate
from ..outliers.hidden_descent import (
    bound_carries_over,
    hides_descent,
    loses_rank,
    outlier_rounding,
    outlying_rows,
    rescaling_entropy,
    rounding_hides_penalty,
    saturated_outliers,
)
from ..outliers.rescaling import (
    SaturatedRows,
    rescaled,
    shrunk_towards_best_scores,
    with_equalized_rows,
    with_outliers_downweighted,
)
from ..outliers.winsorizing import Winsorizer, with_outlying_rows_fitted
from .audit import Solve
from .auto import exact_newton, newton_for_outliers, newton_in_row_space
from .convergence import SMALL_HESSIAN
from .history import History
from .job import Job, Result

#: Weights that differ by more than this factor can hide separated rows, or make some seem so.
UNEVEN = 1e4
#: As a last resort, the outlying rows are moved in by this further factor. It is empirical.
FURTHER_IN = 1e3


def reviewed_if_doubtful(
    J: Objective, job: Job, first: Result, history: History, solve: Solve
) -> Result:
    """Return the first result, or one with a corrected stop reason and perhaps better weights."""
    if first.reason == "converged" and not (J.outliers and _may_mislead(J, first)):
        if _may_hide_separation(J, first.theta) and _separable(J, first, first.theta, solve):
            return _as_separable(first)
        return first
    if not (J.is_least_squares or J.baseline.all_unattained):
        if J.may_be_separable and _separable(J, first, first.theta, solve):
            return _as_separable(first)
        doubtful = J.outliers or first.reason == "separable"
        return _reviewed(J, job, first, history, solve) if doubtful else first
    # Penalised features may have saturated the rows that would rule out separation.
    if first.reason == "separable":
        doubtful = not J.penalty.unpenalized.all() or J.outliers or _uneven(J)
        doubtful = doubtful and not _separable(J, first, first.theta, solve)
    else:
        doubtful = (
            (J.baseline.all_unattained and _may_continue(job, history)) or J.outliers or _uneven(J)
        )
    return _reviewed(J, job, first, history, solve) if doubtful else first


def _may_mislead(J: Objective, first: Result) -> bool:
    """Whether outliers could have made the first solve's claim of convergence wrong."""
    if hides_descent(J, first.theta):
        return True
    if J.is_least_squares:  # ``hides_descent`` has already allowed for its rounding
        return False
    # The solver worked on centred columns. Subtracting a huge mean rounds the usual values, so the
    # solver's cost can differ from the true one.
    difference = abs(J.at(first.theta).cost - first.cost)
    return difference > first.tol * gap_scale(first.cost, J.null_cost)


def _may_continue(job: Job, history: History) -> bool:
    """Whether a second solve may count as one more iteration of the chosen optimizer."""
    takes_newton_steps = job.optimizer is None or isinstance(
        job.optimizer, Newton | CoordinateDescent
    )
    return takes_newton_steps and len(history) - 1 != job.max_iter


class _Opinion(NamedTuple):
    """What a second solve has found: some candidates for the weights, and a lower bound on J*."""

    surrogate: Objective
    thetas: list[Array]
    lowest: float


def _as_separable(result: Result) -> Result:
    return replace(result, reason="separable", gap=np.nan, lowest=result.cost)


def _reviewed(J: Objective, job: Job, first: Result, history: History, solve: Solve) -> Result:
    """Solve again, and let that solve's lower bound decide whether the fit has converged."""
    assert job.tol is not None
    tol = first.optimizer.default_tol if job.tol == "auto" else float(job.tol)
    own = best = J.at(first.theta)
    may_continue, opinions = _may_continue(job, history), list[_Opinion]()
    for opinion in _second_opinions(J, first, tol, solve):
        opinions.append(opinion)
        best = min(best, *map(J.at, opinion.thetas), key=lambda point: point.cost)
        if any(_certificate(J, best, best, each, tol)[0].converged for each in opinions):
            break
    point = best if may_continue else own
    if point is not own:
        history.add(J, Iterate(point))
    result = replace(first, theta=point.theta, cost=point.cost, record=history.record(), tol=tol)
    if J.may_be_separable and _separable(J, first, best.theta, solve):
        return replace(_as_separable(result), lowest=best.cost)
    no_bound = _Opinion(J, [], lowest=0.0)
    certificate, lowest = min(_certificate(J, point, best, o, tol) for o in opinions or [no_bound])
    missed = "max_iter" if len(history) - 1 == job.max_iter else "stalled"
    return replace(result, reason=certificate.reason(missed), gap=certificate.gap, lowest=lowest)


def _certificate(
    J: Objective, point: Point, best: Point, opinion: _Opinion, tol: float
) -> tuple[Certificate, float]:
    """Return what the opinion shows about the point, and the lower bound on J* that it rests on."""
    surrogate = opinion.surrogate
    lowest = best_credible_bound([opinion.lowest], best.cost, tol, 1e-13 * surrogate.null_cost)
    cost = point.cost + outlier_rounding(J, point.theta) - _rounding(surrogate, point.theta)
    return certify(cost, cost - lowest, surrogate.null_cost, tol), lowest


def _uneven(J: Objective) -> bool:
    """Whether the rows' weights differ enough to mislead the test for separation."""
    return J.may_be_separable and J.moments.max_weight > UNEVEN * J.moments.min_weight


def _may_hide_separation(J: Objective, theta: Array) -> bool:
    """Whether a fit that seems to have converged could be on separable data."""
    if not J.may_be_separable:
        return False
    S = J.standardized
    return bool(J.outliers) or _uneven(J) or saturated_and_flat(S, S.from_user(theta))


def _second_opinions(J: Objective, first: Result, tol: float, solve: Solve) -> Iterator[_Opinion]:
    """Solve the surrogate that is made for J's loss, if it has one, and then the general ones."""
    if J.is_least_squares:
        yield _by_downweighting(J, first, tol, solve)
    elif J.baseline.all_unattained:
        yield _by_rescaling(J, first, tol, solve)
    if not J.outliers:
        return
    winsorizer = Winsorizer.of(J)
    winsorized = winsorizer.surrogate(J)
    # Dual coordinate descent would need a dense copy of the shrunk rows.
    may_copy = J.data.n_rows * J.shape[1] <= MOST_COPIED_ENTRIES or not J.is_nonsmooth
    # Shrinking goes first, because it gives a true bound. That of winsorising is an estimate, which
    # counts only if none of the weights found so far cost less.
    shrinking = None
    if may_copy and not (J.is_least_squares or J.baseline.all_unattained):
        yield (shrinking := _by_shrinking(J, winsorized, tol, solve))
    winsorizing = _by_winsorizing(J, winsorizer, winsorized, tol, solve)
    if shrinking:
        # An outlying column may need a tiny weight where the surrogate's is exactly 0. We give up
        # such a zero only for a clearly lower cost.
        dense = with_outlying_rows_fitted(J, shrinking.thetas[0], may_leave_zero=True)
        others = first.theta, *shrinking.thetas, *winsorizing.thetas
        if J.at(dense).cost < (1 - tol) * min(J.at(theta).cost for theta in others):
            winsorizing.thetas.append(dense)
    yield winsorizing
    if J.baseline.some_unattained and winsorizer.moves_rows:
        # Nothing has shown convergence. With the rows far closer, the solver may at least find
        # better weights, although that gives no bound.
        far_in = Winsorizer.of(J, times_closer=FURTHER_IN)
        theta = _solve_winsorized(far_in.surrogate(J), tol, solve).theta
        yield _Opinion(winsorized, [far_in.carried_back(J, theta)], lowest=0.0)


def _by_shrinking(J: Objective, winsorized: Objective, tol: float, solve: Solve) -> _Opinion:
    shrunk = shrunk_towards_best_scores(J)
    newton = (newton_for_outliers if J.baseline.some_unattained else exact_newton)(shrunk)
    second = _solve_surrogate(shrunk, newton, tol / 10, solve)
    # At their full lengths, the outlying rows magnify what the solver has left undone.
    thetas = [second.theta, with_outlying_rows_fitted(J, second.theta)]
    # The winsorised cost supplies the scale for the tolerance and for rounding.
    return _Opinion(winsorized, thetas, second.lowest)


def _by_winsorizing(
    J: Objective, winsorizer: Winsorizer, surrogate: Objective, tol: float, solve: Solve
) -> _Opinion:
    second = _solve_winsorized(surrogate, tol, solve)
    thetas = [second.theta, winsorizer.carried_back(J, second.theta)]
    is_sound = winsorizer.keeps_minimum(J) and not (surrogate.outliers and loses_rank(surrogate))
    lowest = second.lowest if is_sound else 0.0
    if lowest > 0 and winsorizer.moves_rows and J.penalty.value(second.theta) > 0:
        # A row at the distance d may need weights of size 1 / d, so their penalty makes the minimum
        # about J* + C / d, for some constant C. Halving d adds another C / d. So the rise from d
        # to d / 2 estimates C / d, and we subtract an upper bound on that rise.
        nearer = replace(winsorizer, reach=winsorizer.reach / 2).surrogate(J)
        lowest -= max(_solve_winsorized(nearer, tol, solve).cost - second.lowest, 0.0)
    return _Opinion(surrogate, thetas, max(lowest, 0.0))


def _solve_winsorized(surrogate: Objective, tol: float, solve: Solve) -> Result:
    newton = exact_newton(surrogate)
    # A step that only moves an outlying row further out looks like a separating direction. A solve
    # that stopped there would offer its own cost as the lower bound.
    newton.shows_separation = False
    return _solve_surrogate(surrogate, newton, tol / 10, solve)


def _by_downweighting(J: Objective, first: Result, tol: float, solve: Solve) -> _Opinion:
    surrogate, fraction = with_outliers_downweighted(J, reach=1e6)
    second = solve(surrogate, None, tol / 10)
    # The surrogate's bound omits the cost of outlying rows that contradict each other. So we use
    # the first solve's bound too, where it can be trusted.
    is_blind = loses_rank(J) or rounding_hides_penalty(J, first.theta)
    sound = first.cost > 1e-10 * J.null_cost and not is_blind
    return _Opinion(surrogate, [second.theta], max(fraction * second.lowest, sound * first.lowest))


def _by_rescaling(J: Objective, first: Result, tol: float, solve: Solve) -> _Opinion:
    thetas, lowest = [], 0.0
    for saturated in _guesses(J, first.theta):
        surrogate = rescaled(J, saturated)
        second = _solve_surrogate(surrogate, newton_for_outliers(surrogate), tol / 10, solve)
        thetas.append(second.theta)
        if bound_carries_over(J, saturated, surrogate, second.theta):
            bound = second.lowest - rescaling_entropy(J, saturated, second.theta)
            lowest = max(lowest, bound)
            if bound >= (1 - tol) * second.cost:
                break
    return _Opinion(surrogate, thetas, lowest)


def _solve_surrogate(J: Objective, newton: Newton, tol: float, solve: Solve) -> Result:
    """Solve a surrogate by ``newton``, or by "auto" if its loss is not smooth.

    On wide X, a strictly convex cost tries the row space first, because the Hessian there is far
    smaller.
    """
    if J.strictly_convex and suits_row_space(J):
        by_rows = solve(J, newton_in_row_space(for_outliers=True), tol)
        if by_rows.reason == "converged":
            return by_rows
    return solve(J, None if J.is_nonsmooth else newton, tol)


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
        is_large = hessian_work(even, np.ones(even.shape, bool)) > SMALL_HESSIAN
        # Exact steps are the surest, but on a large singular Hessian each of them takes an SVD.
        result = solve(even, None if is_large else exact_newton(even), 1e-6)
        return result.reason == "separable" or overshot(even, even.from_user(result.theta))

    # The weights may themselves be a separating direction. At scores of 0, every row matters.
    if not J.outliers:
        S = J.standardized
        if separates(S, Point.bare(np.zeros(S.shape)), S.from_user(theta)):
            return True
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
    if outliers := J.outliers:  # they would inflate the allowance, so we use the bulk's sizes
        sizes[outliers.columns] = np.hypot(outliers.center, outliers.width)
    return min(J.loss.rounding(float(EPS * (np.abs(theta) @ sizes).sum())), 1e-13 * J.null_cost)
