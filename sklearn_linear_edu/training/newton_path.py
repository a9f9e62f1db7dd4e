"""A regularisation path by Newton's method, for any smooth loss under a built-in penalty.

Each point runs the loop of ``optimizers/newton.py``. It is faster for three reasons: it starts on
the line through the last two minima, a Hessian that is slow to form is kept from the point
before, and all points share one standardised copy of X (Friedman, Hastie and Tibshirani, 2010).
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..objective.cost import Objective
from ..objective.outputs import certify_each, costs_by_output, has_separate_outputs
from ..objective.point import Point
from ..objective.regularizer import Regularizer
from ..optimizers import Newton
from ..optimizers.base import Steps
from .auto import inexact_steps
from .convergence import ConvergenceTest
from .script_tolerance import ROUNDING

#: A trend is continued for at most this many times the distance over which it was seen.
LONGEST_EXTRAPOLATION = 2.0


class Minimum(NamedTuple):
    """A converged point of the path."""

    #: The weights in the user's units.
    theta: Array
    #: Each row's derivatives of the loss there, which standardising does not change.
    derivatives: Array
    #: An upper bound on J - J*.
    excess: float


def follow(
    weakest: Objective, multiples: Array, start: Array, tol: float, may_polish: bool
) -> Iterator[Minimum]:
    """The minima at these falling multiples of the penalty, for as long as they converge.

    With ``may_polish``, a problem with little data and few weights is solved more accurately than
    ``tol`` asks, as its single fits are.
    """
    S, aim = weakest.standardized, _aim(weakest, tol)
    control = inexact_steps(weakest, aim, on_path=True, may_polish=may_polish)
    if control is None or aim < min(tol, ROUNDING):
        return
    newton, point = Newton().with_controls(control), S.at(S.from_user(start))
    past: list[tuple[float, Array]] = []
    for multiple in multiples:
        J = replace(S, penalty=S.penalty.times(multiple))
        assert point.loss is not None
        point = J.with_penalty(point.theta, point.loss)
        if len(past) > 1:
            guess = J.at(extrapolated(J.penalty, past, multiple))
            point = min(point, guess, key=lambda each: each.cost)
        test = ConvergenceTest(J, newton, aim, None)
        if not (found := _converged_point(J, newton, point, test)):
            return
        point, theta = found, S.to_user(found.theta)
        if has_separate_outputs(J):
            user = replace(weakest, penalty=weakest.penalty.times(multiple))
            costs, null_costs = costs_by_output(user, theta)
            if not all(
                each.converged for each in certify_each(costs, test.excess, null_costs, tol)
            ):
                return
        yield Minimum(theta, J.row_derivatives(point), max(test.excess, 0.0))
        past = [*(each for each in past[-1:] if each[0] > multiple), (multiple, point.theta)]


def _aim(J: Objective, tol: float) -> float:
    """The gap of a sum may lie wholly in its smallest output, so it must be that much smaller."""
    if not has_separate_outputs(J):
        return tol
    null_costs = costs_by_output(J, J.intercept_only())[1]
    return tol * float(null_costs.min() / null_costs.sum()) / 10


def _converged_point(
    J: Objective, newton: Newton, point: Point, test: ConvergenceTest
) -> Point | None:
    for iterate in islice(newton.iterate(J, point, Steps()), newton.default_max_iter):
        if test.verdict(iterate, point) == "converged":
            return iterate.point
        point = iterate.point
    point = test.evaluated(point)
    return point if test.final_verdict(point, point) == "converged" else None


def extrapolated(penalty: Regularizer, past: list[tuple[float, Array]], multiple: float) -> Array:
    """The weights on the line through the last two minima, against log(alpha).

    Under L1, a weight that would change its sign stops at 0.
    """
    (first, before), (second, last) = past
    t = min(np.log(second / multiple) / np.log(first / second), LONGEST_EXTRAPOLATION)
    theta = last + t * (last - before)
    return np.where(penalty.nonsmooth & (theta * last <= 0), 0.0, theta)
