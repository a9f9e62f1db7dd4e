"""Repeat the sweeps of ``column_model.py`` until the quadratic model is minimised.

Slow progress usually comes from a few correlated columns with few entries. So each round is one
sweep over all the weights, and then some over only those that gave the most decrease for each
stored entry. If that is still slow, we add Nesterov's momentum between the rounds. The momentum
restarts when the sweeps turn against it (O'Donoghue and Candes, 2015), and a round after which the
model is higher than before is undone (Beck and Teboulle, 2009).
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..._typing import Array
from ...kernels.choice import kernel_or
from ...kernels.lines import count_stored
from ...objective.cost import Objective
from ...objective.hessian import Part
from ...objective.point import Point
from .centering import of_each_output, of_softmax
from .column_model import ColumnModel, SweepState, column_moments, model_value, sweep_columns

#: The most sweeps to spend on one quadratic model.
MOST_SWEEPS = 2000
#: The sweeps in a round, of which only the first visits every weight.
ROUND = 5
#: The first round with momentum, counted from 0. Most models need no more rounds than this.
FIRST_WITH_MOMENTUM = 4
#: The Python code of a round takes about as long as the kernel takes to read this many entries.
ENTRIES_PER_ROUND = 100_000
#: Besides reading its column, a visit to a weight takes about as long as reading this many entries.
ENTRIES_PER_VISIT = 30
#: A model is tiny if the kernel can do this many sweeps in the time of a round's Python code.
MANY_SWEEPS = 20
#: A decrease below this fraction of the cost is lost in rounding.
SMALLEST_DECREASE = 1e-22


class Swept(NamedTuple):
    """The step that the sweeps took, their work, and whether they reached the tolerance."""

    step: Array
    #: The work done, in units of one sweep over all the weights.
    work: float
    arrived: bool
    #: The last sweep's move divided by the first's, which estimates the step's relative error.
    error: float


class ColumnSweeps:
    """Sweeps over the weights in ``part``, in order, on J's quadratic model at a point.

    If ``centered``, the part leaves out the intercepts, which move along with the other weights.
    Under the group lasso, the part must be sorted by group.
    """

    def __init__(self, J: Objective, point: Point, part: Part, centered: bool = False) -> None:
        rows, H, self.part = J.rows, J.row_hessians(point), part
        output_of, (used, index) = part[0].copy(), np.unique(part[1], return_inverse=True)
        # A column of the design is its line minus its offset, which keeps a sparse line sparse.
        columns, places, offset = rows.X.by_columns(used)
        column_of, penalty = places[index], J.penalty.take(part[1])
        h = np.ascontiguousarray(rows.weight * H.diagonal.T)
        q = h[:0] if H.coupling is None else np.ascontiguousarray(H.coupling.T)
        d = rows.weight * q if len(q) else h
        moments = partial(kernel_or(column_moments), columns, column_of, output_of)
        (sums, squares), intercept_slope = moments(h), point.gradient[:, -1]
        if centered and len(q):
            centering = of_softmax(moments, output_of, sums, h, d, q, intercept_slope)
            is_own_output = output_of[:, None] == np.arange(len(q))
        else:
            centering = of_each_output(output_of, sums * centered, h, intercept_slope * centered)
            is_own_output = np.ones((1, 1), bool)
        cross, mean, self.intercept_step = centering
        #: Moving a weight along its line minus its mean also moves the intercepts by this much.
        self.with_weight = offset[index, None] * is_own_output - mean
        curvature = np.maximum(squares - np.vecdot(mean, cross), 0.0) + penalty.l2
        if len(q) and penalty.has_groups:
            curvature = _largest_in_column(curvature, index)
        self.model = ColumnModel(
            columns, column_of, output_of, penalty, d, q, curvature, cross, mean
        )
        #: The work of one visit to each weight.
        self.entries = count_stored(columns, column_of) + 1.0

    @cached_property
    def _sweep(self) -> Callable[[ColumnModel, SweepState, Array, int, float], int]:
        """The function that sweeps: over single weights, or over the groups of a group lasso."""
        penalty: Any = self.model.penalty
        if not penalty.has_groups:
            return kernel_or(sweep_columns, penalty.penalty)
        from .block_sweeps import Blocks, sweep_blocks

        return partial(kernel_or(sweep_blocks, is_slow=True), Blocks.of(penalty.group))

    def run(self, start: Point, times: int, tol: float = 0.0) -> Swept:
        """Sweep up to ``times`` times, from the weights and the model's gradient in ``start``."""
        model, w, intercept_slope = self.model, start.theta[self.part], start.gradient[:, -1]
        if self.with_weight.shape[1] == 1:
            intercept_slope = intercept_slope[model.output_of, None]
        g = start.gradient[self.part] + np.vecdot(self.with_weight, intercept_slope)
        K, N = model.d.shape
        V = np.zeros((K + (len(model.q) > 0), N))
        state = SweepState(w.copy(), g, w, V, np.zeros(K), np.zeros(len(w)))
        entries_read, arrived, error = self._in_rounds(state, times, start.cost or 1.0, tol)
        step = np.zeros_like(start.theta)
        step[self.part] = move = w - state.start
        step[:, -1] += model.by_output(move, self.with_weight) + self.intercept_step
        return Swept(step, entries_read / max(self.entries.sum(), 1.0), arrived, error)

    def _in_rounds(
        self, state: SweepState, times: int, cost: float, tol: float
    ) -> tuple[int, bool, float]:
        """Update the state. Return the entries read, and ``arrived`` and ``error`` of ``Swept``."""
        sweep, entries = partial(self._sweep, self.model, state), self.entries
        skip_none, momentum = np.full(len(entries), -1.0), _Momentum(self.model, state)
        sweep_work = entries.sum() + ENTRIES_PER_VISIT * len(entries)
        long_round = int(ENTRIES_PER_ROUND / max(sweep_work, 1.0))
        # No sweep need gain less than ``negligible``, and most models may stop far sooner.
        negligible = max(tol**2, SMALLEST_DECREASE) * cost
        entries_read, first_decrease, decrease, enough = 0, 0.0, 0.0, 0.0
        for number, done in enumerate(range(0, times, ROUND)):
            if number >= FIRST_WITH_MOMENTUM - 2:  # the first two calls only record the weights
                momentum.extrapolate(may_grow=number >= FIRST_WITH_MOMENTUM)
            entries_read += sweep(skip_none, 1, negligible) + ENTRIES_PER_ROUND
            decrease = float(state.decrease.sum())
            if number == 0:
                first_decrease = decrease
                enough = max(
                    decrease * stopping_fraction(decrease, cost, tol), SMALLEST_DECREASE * cost
                )
            if not decrease > enough:
                break
            # A tiny model's sweeps take next to no time. If many do not suffice, it needs momentum.
            if MANY_SWEEPS <= long_round <= times and number < FIRST_WITH_MOMENTUM:
                entries_read += sweep(skip_none, long_round, negligible)
            else:
                average = decrease / entries.sum() * entries
                entries_read += sweep(average, min(ROUND, times - done) - 1, negligible)
            momentum.undo_if_higher()
        error = (decrease / (first_decrease or 1.0)) ** 0.5
        return entries_read, times > 0 and decrease <= enough, error


def _largest_in_column(curvature: Array, column: Array) -> Array:
    """Give each of a column's K softmax weights the largest of their curvatures.

    Their slopes add up to 0, as the weights do at the group lasso's minimum. With equal curvatures,
    the moves add up to 0 too, and so no sweeps are spent on restoring that sum.
    """
    largest = np.zeros(len(column))
    np.maximum.at(largest, column, curvature)
    return largest[column]


class _Momentum:
    """Nesterov's extrapolation of the weights, and of the arrays that are linear in them."""

    def __init__(self, model: ColumnModel, state: SweepState) -> None:
        self.model, self.state, self.arrays = model, state, (state.w, state.V, state.total)
        #: The arrays before the last extrapolation, and the weights just after it.
        self.earlier, self.extrapolated = self.arrays, state.w
        #: The rounds in a row in which the sweeps have gone on in the same direction.
        self.streak = 0
        #: The model's value at ``earlier``. It is kept only while there is a streak.
        self.value = 0.0

    def extrapolate(self, may_grow: bool) -> None:
        w, curvature = self.state.w, self.model.curvature
        keeps_direction = curvature @ ((w - self.extrapolated) * (w - self.earlier[0])) > 0
        self.streak = self.streak + 1 if may_grow and keeps_direction else 0
        present = tuple(array.copy() for array in self.arrays)
        if self.streak == 1:
            self.value = model_value(self.model, self.state)
        if self.streak:
            for array, earlier in zip(self.arrays, self.earlier, strict=True):
                array += self.streak / (self.streak + 3) * (array - earlier)
        self.earlier, self.extrapolated = present, w.copy()  # type: ignore[assignment]

    def undo_if_higher(self) -> None:
        """Go back to before the extrapolation, if the sweeps since have not made up for it."""
        if not self.streak:
            return
        before, self.value = self.value, model_value(self.model, self.state)
        if not self.value <= before:
            for array, earlier in zip(self.arrays, self.earlier, strict=True):
                array[...] = earlier
            self.streak = 0


def stopping_fraction(gain: float, cost: float, tol: float) -> float:
    """Return the fraction of the first sweep's decrease, ``gain``, at which sweeps may stop.

    The model only approximates the cost, so we solve it loosely at first, and more accurately near
    the minimum. The duality gap is about the square root of a sweep's relative decrease, so a
    decrease of tol^2 times the cost is always small enough.
    """
    return min(max(gain / cost, 1e-6, tol**2 * cost / (gain + 1e-300)), 1e-2)
