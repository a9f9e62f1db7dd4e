"""A sweep of coordinate descent that reads the columns of X instead of a Hessian.

These are the "naive updates" of Friedman, Hastie and Tibshirani (2010). Let u be the change in the
rows' scores since the start, and h the rows' weighted curvatures. Along the weight of a column x,
the quadratic model has

    slope = g + x @ (h * u),    curvature = x @ (h * x)

So we keep V = h * u up to date, and each visit to a weight reads only its own column.

Under softmax, a row's Hessian is diag(d) - d q', where q holds the probabilities and d is q times
the row's weight. V then has a row d_k * u_k for each output k, and their sum as its last row.

The columns can also be centred, which makes the sweeps converge much faster if their means are not
0. Subtracting a mean would fill in a sparse column, so we subtract mean * sum(V) from the slope
instead. That is the same as moving the intercept along with each weight, so that it stays optimal.
Under softmax all K intercepts must move, so each weight has K means.
"""

from typing import NamedTuple

import numpy as np

from ..._typing import Array
from ...kernels.lines import Lines, line
from ...objective.regularizer import Regularizer


class ColumnModel(NamedTuple):
    """The parts of the quadratic model that stay fixed, for n weights, K outputs and N rows."""

    columns: Lines
    #: For each weight, the index of its column in ``columns``, and its output.
    column_of: Array
    output_of: Array
    penalty: Regularizer
    #: Both are K x N. Unless the loss couples its outputs, d is h and q has no rows.
    d: Array
    q: Array
    #: For each weight, the model's curvature.
    curvature: Array
    #: For each weight, the Hessian's entries between it and the intercepts, and how far those move
    #: with it, as ``centering.py`` explains. A row has one entry, for the weight's own output, or
    #: one for each output. Both are 0 if the columns are not centred.
    cross: Array
    mean: Array

    def intercepts_of(self, i: int) -> slice:
        """Return the outputs that row i of ``cross`` and ``mean`` belongs to."""
        k = self.output_of[i]
        return slice(k, k + 1) if self.mean.shape[1] == 1 else slice(None)

    def by_output(self, move: Array, rows: Array) -> Array:
        """Return each output's sum of move * rows, where ``rows`` is laid out like ``mean``."""
        if rows.shape[1] > 1:
            return move @ rows
        return np.bincount(self.output_of, move * rows[:, 0], len(self.d))


class SweepState(NamedTuple):
    """The weights where the sweeps began, the gradient there, and the arrays that they change."""

    start: Array
    g: Array
    w: Array
    V: Array
    #: The change in the intercepts' slopes, had they stayed put. It is 0 unless we centre.
    total: Array
    #: For each weight, curvature * move^2 at its last visit. The model fell by at least half of it.
    decrease: Array


def sweep_columns(
    model: ColumnModel, state: SweepState, least_decrease: Array, times: int, enough: float
) -> int:
    """Sweep up to ``times`` times, and return the number of entries read, plus one for each visit.

    A sweep skips each weight whose last visit gave no more than its ``least_decrease``. No
    decrease is negative, so with -1 there it skips none. The sweeps end early once the weights'
    decreases add up to at most ``enough``.
    """
    w, entries_read = state.w, 0
    for _ in range(times):
        for i in np.flatnonzero(~(state.decrease <= least_decrease)).tolist():
            # w_i = prox(w_i - a * slope, a), with the step a = 1 / curvature.
            a, slope = 1 / max(model.curvature[i], 1e-290), slope_along(model, state, i)
            new = model.penalty.prox_of_one(i, w[i] - a * slope * (model.curvature[i] > 0), a)
            entries_read += set_weight(model, state, i, new) + 1
        if state.decrease.sum() <= enough:
            break
    return entries_read


def slope_along(model: ColumnModel, state: SweepState, i: int) -> float:
    """Return the derivative of the model's smooth part along weight i."""
    (rows, x), k, V = line(model.columns, model.column_of[i]), model.output_of[i], state.V
    slope = state.g[i] + model.penalty.l2[i] * (state.w[i] - state.start[i])
    slope += x @ V[k, rows] - model.mean[i] @ state.total[model.intercepts_of(i)]
    return slope - x @ (model.q[k, rows] * V[-1, rows]) if len(model.q) else slope


def set_weight(model: ColumnModel, state: SweepState, i: int, new: float) -> int:
    """Move weight i, keep the state up to date, and return the number of entries in its column."""
    (rows, x), k = line(model.columns, model.column_of[i]), model.output_of[i]
    move, state.w[i] = new - state.w[i], new
    state.decrease[i] = model.curvature[i] * move**2
    if move != 0:
        change = move * x * model.d[k, rows]
        state.V[k, rows] += change
        if len(model.q):
            state.V[-1, rows] += change
        state.total[model.intercepts_of(i)] += move * model.cross[i]
    return len(x)


def model_value(model: ColumnModel, state: SweepState) -> float:
    """Return how much the quadratic model, with the penalty, has changed since the start."""
    move, K = state.w - state.start, len(model.d)
    # u'H u = sum(d * u^2), where V = d * u. Softmax and centring each subtract a term from that.
    curved = (state.V[:K] ** 2 / np.maximum(model.d, 1e-290)).sum()
    if len(model.q):
        curved -= (state.V[-1] ** 2 / np.maximum(model.d.sum(axis=0), 1e-290)).sum()
    curved += model.penalty.l2 @ move**2 - state.total @ model.by_output(move, model.mean)
    return float(state.g @ move + curved / 2 + model.penalty.nonsmooth_change(state.start, move))


def column_moments(columns: Lines, column_of: Array, output_of: Array, h: Array) -> Array:
    """Return x @ h and x^2 @ h as two rows, for each weight's column x and its output's h."""
    moments = np.empty((2, len(column_of)))
    for i, (j, k) in enumerate(zip(column_of, output_of, strict=True)):
        rows, x = line(columns, j)
        moments[:, i] = x @ h[k, rows], x**2 @ h[k, rows]
    return moments
