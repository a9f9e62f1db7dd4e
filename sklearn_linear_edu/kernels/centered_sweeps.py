"""Coordinate descent on one output's quadratic model, for ``optimizers/inner/working_sets.py``.

A sweep minimises the model over each weight in turn (Friedman, Hastie and Tibshirani, 2010). The
intercept moves along with each weight, so that it stays optimal. That has the effect of centring
the column, but keeps a sparse column sparse. Anderson extrapolation speeds the sweeps up (Bertrand
and Massias, 2021).

With N rows and n weights, a state is one vector of N + n + 1 numbers: h times the change in each
row's score, then the weights, then the sum of the first N. ``states[0]`` is the present state. The
others are those since the last extrapolation.
"""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import (
    add,
    add_product,
    add_to,
    dot,
    dot_squares,
    factorize,
    solve_transposed,
    solve_upper,
)
from .column_sweeps import stopping_fraction
from .row_terms import copy

#: The sweeps from one extrapolation to the next.
ROUND = 5


class Model(NamedTuple):
    """The quadratic model. ``columns`` holds the data as ``Matrix.by_columns`` lays it out."""

    columns: Any
    #: The rows' weighted curvatures h, as a 1 x N array, and their sum.
    h: Array
    mass: float
    #: The indices of the columns to sweep. For each of them follow its h-weighted mean, its
    #: starting weight, and the model's slope and curvature along the centred column.
    chosen: Any
    mean: Array
    start: Array
    slope: Array
    curvature: Array


def minimize_on_columns(
    columns: Any, chosen: Array, h: Array, at: Any, terms: Any, aims: Any
) -> tuple[Array, Array, float, bool]:
    """Minimise the model over the ``chosen`` ones of ``columns``, and the intercept if it has one.

    ``at`` holds those columns' weights and slopes, the intercept's slope, and whether there is an
    intercept. Returns the step in the weights, the change in the scores that it makes, the step in
    the intercept, and whether the sweeps reached their aim.
    """
    (w, g, intercept_slope, has_intercept), l2 = at, terms[1]
    n, N, mass = len(chosen), h.shape[1], h[0].sum()
    model = Model(columns, h, mass, chosen, np.empty(n), w, np.empty(n), np.empty(n))
    for i, j in enumerate(chosen):
        model.mean[i] = mean = dot(columns, j, h, 0) / mass if has_intercept else 0.0
        model.slope[i] = g[i] - mean * intercept_slope
        model.curvature[i] = (
            max(dot_squares(columns, j, h, 0) - mean**2 * mass, 0.0) + l2[i] + 1e-290
        )
    states, room = np.zeros((ROUND + 2, N + n + 1)), np.empty((2, ROUND + 1, ROUND))
    converged = centered_sweeps(model, terms, states, room, aims)
    step, change, intercept_step = np.empty(n), np.zeros((1, N)), -intercept_slope / mass
    for i, j in enumerate(chosen):
        step[i] = states[0, N + i] - w[i]
        if step[i]:
            add(columns, j, step[i], change, 0)
            intercept_step -= model.mean[i] * step[i]
    return step, change, intercept_step, converged


def centered_sweeps(model: Model, terms: Any, states: Array, room: Array, aims: Any) -> bool:
    """Sweep until the model is minimised, and return False if the sweeps run out first.

    ``states`` must start as zeros, and ``room`` is scratch space. ``aims`` holds the present cost,
    the tolerance, and the most sweeps allowed.
    """
    (l1, l2, positive), (cost, aim, most), columns = terms, aims, model.columns
    w = states[0, model.h.shape[1] :]
    size = states.shape[1]
    enough, full = 0.0, True
    copy(model.start, w, len(model.start))
    for sweep in range(most):
        place, progress, total = sweep % ROUND + 1, 0.0, states[0, -1]
        if place == 1:
            copy(states[0], states[1], size)
        for i, j in enumerate(model.chosen):
            if not (full or w[i] != 0):
                continue
            slope = model.slope[i] + l2[i] * (w[i] - model.start[i])
            slope += dot(columns, j, states, 0) - model.mean[i] * total
            # With c the curvature, w_i <- soft_threshold(c w_i - slope, l1_i) / c.
            unshrunk = w[i] * model.curvature[i] - slope
            threshold = min(unshrunk, l1[i]) if positive[i] else max(min(unshrunk, l1[i]), -l1[i])
            new = (unshrunk - threshold) / model.curvature[i]
            move, w[i] = new - w[i], new
            if move != 0:
                add_product(columns, j, move, model.h, 0, states, 0)
                total += move * model.mean[i] * model.mass
                progress += model.curvature[i] * move**2
        states[0, -1] = total
        if sweep == 0:
            enough = max(progress * stopping_fraction(progress, cost, aim), 1e-24 * cost)
        if full and progress <= enough:
            return True
        # Only a full sweep visits the weights that are 0, since most of them will stay 0.
        full = progress <= enough or place == ROUND
        copy(states[0], states[place + 1], size)
        if place == ROUND:
            _extrapolate(model, terms, states, room[0], room[1])
    return False


def _extrapolate(model: Model, terms: Any, states: Array, C: Array, R: Array) -> None:
    """Move to Anderson's combination of the last states, if the model is lower there.

    Let C hold the inner products of the last sweeps' moves. The coefficients C^-1 1 / (1' C^-1 1)
    sum to 1, and make the combined move as short as possible.
    """
    W, mix, mixed = states[1:, model.h.shape[1] :], C[ROUND], states[1]
    for a in range(ROUND):
        for b in range(a + 1):
            C[a, b] = 0.0
            for i in range(len(model.chosen)):
                C[a, b] += model.curvature[i] * (W[a + 1, i] - W[a, i]) * (W[b + 1, i] - W[b, i])
            C[b, a] = C[a, b]
        C[a, a], mix[a] = C[a, a] * (1 + 1e-12), 1.0
    if factorize(C[:ROUND], R[:ROUND]):
        solve_transposed(R, ROUND, mix)
        solve_upper(R, ROUND, mix)
        mixed[:] = 0.0
        for a in range(ROUND):
            add_to(mixed, mix[a] / mix.sum(), states[a + 2])
        if _model_value(model, terms, mixed) < _model_value(model, terms, states[0]):
            copy(mixed, states[0], len(mixed))


def _model_value(model: Model, terms: Any, state: Array) -> float:
    """Return the value of the penalised model at a state, up to a constant."""
    (l1, l2, positive), N = terms, model.h.shape[1]
    height = -(state[-1] ** 2) / model.mass / 2
    for r in range(N):
        height += state[r] ** 2 / (2 * model.h[0, r] + 1e-300)
    for i in range(len(model.chosen)):
        new, old = state[N + i], model.start[i]
        height += (model.slope[i] + l2[i] * (new - old) / 2) * (new - old)
        height += np.inf if positive[i] and new < 0 else l1[i] * (abs(new) - abs(old))
    return height
