"""The lasso at many strengths, with one pass over X for several of them.

Each is solved on the columns that the trend of the gradient says may join. One product then gives
J's gradient at all of them, which proves them or shows the columns that were missed.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from .._typing import Array
from ..objective.cost import LossAt, Objective, Point
from ..objective.gradient import loss_gradient
from .prices import Prices
from .problem import FastObjective
from .quick_sets import QuickSets, whole_gram

#: The strengths in one pass.
BATCH = 6
#: A column is held once its slope is foreseen, or seen, to reach this share of its penalty's.
FORESEEN, SEEN = 0.8, 0.9


def suits(weakest: Objective) -> bool:
    """Whether J, at the path's weakest strength, is a plain lasso of one target."""
    J, penalty = weakest, weakest.penalty
    lasso = J.constant_hessian and penalty.l1 is not None and not penalty.l2.any()
    plain = isinstance(J, FastObjective) and J.data.in_memory and J.shape[0] == 1
    return lasso and plain and not (J.has_free_features or J.outliers)


def follow(
    weakest: Objective, multiples: Array, proved: Callable[[Objective, Point], bool]
) -> Iterator[Array]:
    """The weights at these falling multiples of J's L1 term, for as long as they can be proved."""
    S = cast(FastObjective, QuickSets.working_form(weakest, n_fits=len(multiples)))
    whole_gram(S, Prices(S))
    point = S.at(np.zeros(S.shape))
    slopes, missed = _Slopes(S, point, multiples[0]), np.zeros(S.shape[1], bool)
    while len(multiples):
        batch, needed = multiples[:BATCH], missed | S.penalty.movable(point.theta)[0]
        while not S.gram.include(np.flatnonzero(needed | (slopes.foreseen(batch[-1]) >= FORESEEN))):
            if not len(batch := batch[: len(batch) // 2]):
                return  # there is no room for the columns of even one strength
        costs = [_times(S, multiple) for multiple in batch]
        points = _evaluate(S, costs, _solve(S, costs, point))
        done = next((i for i, each in enumerate(points) if not proved(costs[i], each)), len(batch))
        yield from (S.to_user(each.theta) for each in points[:done])
        missed = np.zeros(S.shape[1], bool)
        for each, multiple in zip(points[done:], batch[done:], strict=True):
            missed |= np.abs(slopes.shares(each, multiple)) >= SEEN
        if done:
            point, multiples = points[done - 1], multiples[done:]
            slopes.move_to(point, batch[done - 1])
        elif (S.gram.place[missed] >= 0).all():
            return  # no column was missing, so rounding is at fault


class _Slopes:
    """Each weight's slope as a share of what its penalty holds, and its trend along the path."""

    def __init__(self, S: Objective, at_zero: Point, first: float) -> None:
        self.l1 = np.where(S.penalty.kinked, S.penalty.strength, np.inf)
        self.level = max(np.abs(self.shares(at_zero, 1.0)).max(), first)
        # While no weight moves, a share grows as fast as the strength falls.
        self.share = self.trend = self.shares(at_zero, self.level)

    def shares(self, point: Point, multiple: float) -> Array:
        return point.gradient[0] / self.l1 / multiple

    def foreseen(self, multiple: float) -> Array:
        return np.abs(self.share + self.trend * np.log(self.level / multiple))

    def move_to(self, point: Point, multiple: float) -> None:
        share, fall = self.shares(point, multiple), np.log(self.level / multiple)
        self.trend = (share - self.share) / fall if fall > 0 else self.trend
        self.share, self.level = share, multiple


def _times(S: Objective, multiple: float) -> Objective:
    return replace(S, penalty=replace(S.penalty, strength=multiple * S.penalty.strength))


def _solve(S: FastObjective, costs: list[Objective], start: Point) -> Array:
    """The minimum of each cost over the columns held, as the rows of a matrix."""
    gram, found = S.gram, np.zeros((len(costs), S.shape[1]))
    g, w = start.gradient[0, gram.held], start.theta[0, gram.held]
    for J, theta in zip(costs, found, strict=True):
        gram.factor.minimize(gram.gram, g, w, J.penalty.take(gram.held), J.gradient_noise(start))
        theta[gram.held] = w
    return found


def _evaluate(S: Objective, costs: list[Objective], thetas: Array) -> list[Point]:
    """Each cost at its weights. They go through the data together, as if they were its outputs."""
    rows, Z = S.rows, S.scores(thetas)
    values = rows.weight @ S.loss.value(Z, rows.y)
    gradients = loss_gradient(S.loss, rows, Z)
    return [
        J.with_penalty(thetas[i : i + 1], LossAt(values[i], gradients[i : i + 1], Z[:, i : i + 1]))
        for i, J in enumerate(costs)
    ]
