"""Coordinate descent that visits only the weights that matter, and finishes each model."""

from typing import Any

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point
from ..objective.hessian import hessian_work
from ..optimizers.cd import CoordinateDescent
from ..optimizers.newton import newton_step
from .column_sweeps import MOST_SWEEPS, ColumnSweeps
from .good_guess import from_a_good_guess
from .guarded_newton import GuardedNewton

#: On small data, a Hessian of so few multiply-adds is always formed.
FEW_ENTRIES, SLIGHT = 2e5, 5e7
#: Otherwise it may take so many for each entry that a sweep reads: what a hard model's sweeps cost.
PER_ENTRY = 1500
#: A zero that so much more pull would free is likely to be freed once the others move.
NEARLY = 1.05


class WorkingSets(GuardedNewton):
    """Each iteration sweeps to the minimum of J's quadratic model over a working set: the non-zero
    weights, and the zeros that most want to move (Massias, Gramfort and Salmon, 2018)."""

    name = "cd"
    default_max_iter = 1000

    def first_guess(self, J: Objective, theta: Array) -> Point:
        return J.at(theta)

    def step(self, J: Objective, point: Point) -> Array:
        if J.penalty.ties:
            return super().step(J, point)
        working = working_set(J, point)
        if _gram_pays(J, working):
            return newton_step(J, point, working, from_a_good_guess)
        # The columns serve for curvature only, so float32 will do, and halves their copy.
        columns, outputs = np.nonzero(working.T)
        return ColumnSweeps(J, point, (outputs, columns), np.float32).run(point, MOST_SWEEPS).step


class ColumnSweep(CoordinateDescent):
    """The textbook's sweep, move for move, where the Hessian is too large to form."""

    def step(self, J: Objective, point: Point) -> Array:
        everything: Any = np.nonzero(np.ones(J.shape))
        return ColumnSweeps(J, point, everything, np.float64).run(point, times=1).step


def working_set(J: Objective, point: Point, least: int = 150) -> Array:
    """The weights in use, and as many again of the zeros with the steepest way down."""
    in_use = J.penalty.movable(point.theta)
    violation = (
        np.abs(J.penalty.smallest_subgradient(point.theta, NEARLY * point.gradient)) * ~in_use
    )
    violations, room = violation[violation > 0], max(least, int(in_use.sum()))
    if len(violations) <= room:
        return in_use | (violation > 0)
    return in_use | (violation >= np.partition(violations, -room)[-room])


def _gram_pays(J: Objective, working: Array) -> bool:
    """With the working set's Hessian, a sweep reads no data and a linear solve can finish."""
    work, N = hessian_work(J, working), J.data.n_rows
    entries = float(working.any(axis=0).mean()) * J.data.n_stored  # about what one sweep reads
    if not J.data.in_memory or (work <= SLIGHT and J.data.n_stored < FEW_ENTRIES):
        return True
    # More weights than rows make the Hessian larger than the columns that it stands for.
    return work <= PER_ENTRY * entries and (
        int(working.sum(axis=1).max()) <= N or work <= 2 * SLIGHT
    )
