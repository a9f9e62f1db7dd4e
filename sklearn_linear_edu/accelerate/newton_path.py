"""Any smooth loss at many strengths of L1 and L2, each fit starting where the last two point."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point
from ..objective.regularizer import Regularizer
from ..optimizers.base import Steps
from .auto import quick_solver


def follow(
    weakest: Objective,
    multiples: Array,
    start: Array,
    tol: float | str,
    proved: Callable[[Objective, Point], bool],
) -> Iterator[Array]:
    """The weights at these falling multiples of the penalty, while they can be proved.

    All work in the same coordinates, and so on the same copy of X.
    """
    S = weakest.standardized
    point, past = S.at(S.from_user(start)), list[tuple[float, Array]]()
    for multiple in multiples:
        J, solver = replace(S, penalty=S.penalty.times(multiple)), quick_solver(weakest, tol)
        assert point.loss is not None
        point = J.with_penalty(point.theta, point.loss)
        if len(past) > 1:
            point = min(point, J.at(ahead(J.penalty, past, multiple)), key=lambda each: each.cost)
        for iterate in islice(solver.iterate(J, point, Steps()), solver.default_max_iter):
            point = iterate.point
        point = point if point.stamp is J.stamp else J.at(point.theta)
        if not proved(J, point):
            return
        yield S.to_user(point.theta)
        past = [*(each for each in past[-1:] if each[0] > multiple), (multiple, point.theta)]


def ahead(penalty: Regularizer, past: list[tuple[float, Array]], multiple: float) -> Array:
    """On the line through the last two minima, against log(alpha). A weight stops at its kink."""
    (first, before), (second, last) = past
    theta = last + (last - before) * min(np.log(second / multiple) / np.log(first / second), 2.0)
    return np.where(penalty.kinked & (theta * last <= 0), 0.0, theta)
