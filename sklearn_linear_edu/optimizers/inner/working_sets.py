"""The proximal Newton step for many weights, of which most stay at 0.

Each step moves only a working set: the weights in use, and the zeros that most violate the
optimality condition (Massias, Gramfort and Salmon, 2018). Coordinate descent on that set reads
either its columns, as in newGLMNET (Yuan, Ho and Lin, 2012), or its Hessian, whichever is faster.
"""

import numpy as np

from ..._typing import Array
from ...objective.cost import Objective
from ...objective.hessian import hessian_work
from ...objective.point import Point
from ...objective.timings import NEGLIGIBLE, Timings
from .alternating import step_by_alternating
from .base import EVALUATIONS_PER_WORKING_SET, Accuracy, InnerSolver, QuadraticModel, Step
from .column_sweeps import MOST_SWEEPS
from .dual_newton import DualNewton
from .exact import exact_step
from .gram_descent import step_on_gram, step_on_hessian
from .swept_step import step_by_sweeps, sweeps_so_far

#: The most zeros that the first working set takes in. A sparse column costs less to sweep.
FIRST_DENSE, FIRST_SPARSE = 150, 1000
#: A zero joins if a gradient this much larger would move it, since the others' moves may do that.
MARGIN = 1.05
#: About the relative error of a step from sweeps over the columns, and from a Gram matrix.
SWEEP_ERROR, GRAM_ERROR = 1e-2, 1e-4
#: The most sweeps in a step while we try them before the Hessian. Most visit only a few weights.
TRIAL_SWEEPS = 250
#: Otherwise a step's sweeps may take as long as this many Hessians would. It is empirical.
HESSIANS_OF_SWEEPS = 5
#: Conjugate gradients join in only if a product with H takes less time than this many sweeps.
CHEAP_PRODUCT = 1.5
#: With fewer entries in a row than this, the Gram matrix of sparse X costs only a few sweeps.
SHORT_ROW = 8
#: For an exact step on data with fewer entries than the first of these, a Hessian of up to the
#: second number of multiply-adds is always formed.
FEW_ENTRIES, SMALL_HESSIAN = 2e5, 5e7
#: Otherwise it may take this many for each entry in a sweep, as a hard model needs so many sweeps.
HESSIAN_WORK_PER_ENTRY = 1500


class WorkingSets(InnerSolver):
    """For a penalty that is not smooth, and too many weights to form all of the Hessian.

    Unless the working set is empty, ``minimize`` takes the first of five ways that applies:

    1. An exact step, if one is asked for.
    2. With an L2 term and far more weights in use than rows, Newton's method on the model's dual.
    3. For dense least squares, coordinate descent on the Gram matrix, which grows with the set.
    4. Coordinate descent on the set's Hessian, if forming it takes less time than the last sweeps.
       If ``_sweeps_go_first``, we wait until the sweeps have run out once.
    5. Sweeps over the set's columns. Under softmax on dense X, conjugate gradients may join in.
    """

    max_steps = 1000

    def __init__(self) -> None:
        #: The sweeps that the latest step on the columns took, as ``sweeps_so_far`` counts them. It
        #: starts as a guess.
        self.n_sweeps = 20.0
        #: Whether the sweeps have ever run out. It stays set for the rest of a path, whose
        #: later points have weaker penalties and so are usually harder still.
        self.sweeps_have_run_out = False
        self.dual = DualNewton()

    @staticmethod
    def estimated_seconds(J: Objective, t: Timings) -> float:
        applies = not (J.penalty.smooth or J.penalty.has_groups)
        return EVALUATIONS_PER_WORKING_SET * t.evaluation if applies else np.inf

    def minimize(self, model: QuadraticModel, accuracy: Accuracy) -> Step:
        (J, point), t = model, Timings(model.J)
        if accuracy.is_exact:
            return Step(self._exact_step(model))
        working = working_set(J, point, _first_set_size(J, t))
        columns, size = np.flatnonzero(working.any(axis=0)), int(np.count_nonzero(working))
        if not size:
            return Step(np.zeros(J.shape))
        sweep, uses_gram = t.column_sweep(len(columns), size), J.is_least_squares and not t.sparse
        otherwise = min(t.hessian(size), np.inf if uses_gram else self.n_sweeps * sweep)
        if (step := self.dual.step_if_faster(model, otherwise)) is not None:
            return Step(step, GRAM_ERROR, curvatures=J.row_hessians(point))
        if uses_gram and J.gram.include(columns):
            return Step(step_on_gram(model, J.gram, accuracy.error), GRAM_ERROR)
        sweeps_per_hessian, sweeps_per_product = t.hessian(size) / sweep, t.product / sweep
        tries_sweeps = _sweeps_go_first(J, t) and not self.sweeps_have_run_out
        if sweeps_per_hessian <= self.n_sweeps and not tries_sweeps:
            return step_on_hessian(model, working, accuracy.error)
        most = int(min(HESSIANS_OF_SWEEPS * sweeps_per_hessian, MOST_SWEEPS))
        if t.coupled and not t.sparse and sweeps_per_product < CHEAP_PRODUCT:
            swept = step_by_alternating(model, working, accuracy, most, sweeps_per_product)
        else:
            swept = step_by_sweeps(model, working, accuracy, TRIAL_SWEEPS if tries_sweeps else most)
        self.sweeps_have_run_out |= not swept.arrived
        self.n_sweeps = sweeps_so_far(self.n_sweeps, swept, accuracy)
        return Step(swept.step, SWEEP_ERROR)

    def _exact_step(self, model: QuadraticModel) -> Array:
        J, point = model
        if J.penalty.non_separable:  # such a penalty cannot be split into some weights and the rest
            return exact_step(J, point)
        working = working_set(J, point)
        if hessian_is_faster(J, working):
            return exact_step(J, point, working)
        sweep = Timings(J).column_sweep(int(working.any(axis=0).sum()) or 1, int(working.sum()))
        step = self.dual.step_if_faster(model, MOST_SWEEPS * sweep)
        return step_by_sweeps(model, working, Accuracy()).step if step is None else step


def working_set(J: Objective, point: Point, least: int = FIRST_DENSE) -> Array:
    """A mask of the weights in use, and of as many zeros again, but at least ``least`` of them."""
    in_use = J.penalty.movable(point.theta)
    # Under ``positive``, a non-zero group can hold zeros. The group's norm is smooth there, so any
    # negative gradient moves them, and we keep the whole group.
    in_use = in_use | J.penalty.whole_groups(in_use)
    violation = J.penalty.violations(point.theta, MARGIN * point.gradient) * ~in_use
    violations, room = violation[violation > 0], max(least, int(np.count_nonzero(in_use)))
    if len(violations) <= room:
        return in_use | (violation > 0)
    return in_use | (violation >= np.partition(violations, -room)[-room])


def _first_set_size(J: Objective, t: Timings) -> int:
    """The most zeros that a working set takes in while few weights are in use."""
    if t.sparse:
        return FIRST_SPARSE
    if J.is_least_squares:
        return FIRST_DENSE
    # With one output and few rows, we take about N / 4. A weak penalty would keep all the weights
    # of a set as large as N in use, and the next set would be twice as large.
    return min(FIRST_DENSE, t.N // 4 + 1 if t.K == 1 else t.P)


def _sweeps_go_first(J: Objective, t: Timings) -> bool:
    """Whether sweeps are usually the fastest way, whatever ``Timings`` says of the Hessian."""
    # Unpenalised features may be nearly collinear, with no penalty to add curvature or drop one
    # of them, and coordinate descent is then very slow.
    if not t.sparse or t.K > 1 or J.has_unpenalized_features:
        return False
    # Under least squares the Hessian is the Gram matrix, which is faster to work on if the
    # rows have few entries. On tiny data the short rows save too little time to matter.
    short_rows = t.stored < SHORT_ROW * t.N and t.evaluation > 3 * NEGLIGIBLE
    return not (J.is_least_squares and short_rows)


def hessian_is_faster(J: Objective, working: Array) -> bool:
    """With the working set's Hessian, a sweep reads no data and a linear solve can finish."""
    work = hessian_work(J, working)
    if not J.data.in_memory or (work <= SMALL_HESSIAN and J.data.n_stored < FEW_ENTRIES):
        return True
    entries_per_sweep = float(working.any(axis=0).mean()) * J.data.n_stored
    # With more weights than rows, the Hessian is larger than the columns that it stands for.
    is_compact = int(working.sum(axis=1).max()) <= J.data.n_rows or work <= 2 * SMALL_HESSIAN
    return work <= HESSIAN_WORK_PER_ENTRY * entries_per_sweep and is_compact
