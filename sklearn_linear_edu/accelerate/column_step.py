"""The kernel of ``column_newton.py``: one step, from choosing its weights to the new gradient."""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add, add_to, dot, dot_squares, inner
from ..losses.derived import SPARE
from .centred_sweeps import ROUND, Model, centred_sweeps
from .kernel_measures import duality_gap, falls_enough, gradient_square, promised
from .quick import SHORTEST
from .row_terms import copy
from .working_sets import NEARLY


class PerRow(NamedTuple):
    """Each has one line, and ``slopes`` spare ones. ``change`` and ``trial`` last for one step."""

    scores: Array
    curvatures: Array
    #: What the whole step adds to the scores, and where a share of it takes them.
    change: Array
    trial: Array
    slopes: Array

    @classmethod
    def of(cls, scores: Array, curvatures: Array) -> "PerRow":
        rest = (np.zeros((lines, len(scores))) for lines in (1, 1, 1 + SPARE))
        return cls(scores.T.copy(), curvatures.T.copy(), *rest)


def newton_step(
    loss: Any, data: Any, columns: Any, terms: Any, at: Any, scales: Any, limits: Any
) -> tuple[float, float, float, float, bool]:
    """Update the weights w, the slopes g and ``rows``. Column j is ``lines[j] - offset[j]``.

    Gives the new cost, or infinity if there is no lower one, then the fall that was promised, the
    gradient's length for the user, a guess at the gap, and whether the sweeps came to an end.
    """
    (lines, offset, _, weight), (w, g, rows), (cost, floor, noise, aim, lent) = data, at, scales
    (l1, l2, _), (_, _, spread, users_terms), (first_room, most_sweeps) = terms, columns, limits
    D, N, h = len(spread), len(weight), rows.curvatures
    chosen: Any = np.empty(D, np.int64)
    chosen = chosen[: _choose(w, g, terms, first_room, chosen, np.empty(D))]
    for r in range(N):
        h[0, r] = max(h[0, r] * weight[r], lent * abs(rows.slopes[0, r]))
    n, has_intercept, mass = len(chosen), len(w) > D, h[0].sum()
    model = Model(lines, h, mass, chosen, np.empty(n), np.empty(n), np.empty(n), np.empty(n))
    pull = g[D] if has_intercept else 0.0
    for i, j in enumerate(chosen):
        model.mean[i] = mean = dot(lines, j, h, 0) / mass if has_intercept else 0.0
        model.start[i], model.slope[i] = w[j], g[j] + (offset[j] - mean) * pull
        model.curvature[i] = max(dot_squares(lines, j, h, 0) - mean**2 * mass, 0.0) + l2[j] + 1e-290
    states, room = np.zeros((ROUND + 2, N + n + 1)), np.empty((2, ROUND + 1, ROUND))
    solved = centred_sweeps(model, terms, states, room, (cost, aim, most_sweeps))

    # The intercept's share of the step shifts every score alike.
    step, shift = np.zeros(len(w)), -pull / mass
    rows.change[:] = 0.0
    for i, j in enumerate(chosen):
        step[j] = states[0, N + i] - w[j]
        if step[j]:
            add(lines, j, step[j], rows.change, 0)
            shift -= model.mean[i] * step[j]
    if has_intercept:
        step[D] = shift + inner(step[:D], offset)
    promise = promised(w, g, step, l1)
    cost = _search(loss, data, terms, at, (step, shift, promise), (cost, floor))
    total = rows.slopes[0].sum()
    for j in range(len(w)):
        g[j] = dot(lines, j, rows.slopes, 0) - offset[j] * total + l2[j] * w[j]
    gap = duality_gap(w, cost, g, terms, (spread, len(w)), (noise, 0.0))
    return cost, promise, np.sqrt(gradient_square(w, g, columns, users_terms)), gap, solved


def _choose(w: Array, g: Array, terms: Any, least: int, chosen: Array, excess: Array) -> int:
    """``working_set``, in loops. The bar for a zero rises to the mean of those above it."""
    (l1, _, positive), in_use, bar, count = terms, 0, 1e-300, len(chosen)
    for j in range(len(chosen)):
        in_use += w[j] != 0 or not (l1[j] or positive[j])
        pull = -g[j] if positive[j] else abs(g[j])
        excess[j] = NEARLY * pull - l1[j] if w[j] == 0 else 0.0
    while True:
        before, count, total = count, 0, 0.0
        for j in range(len(chosen)):
            count, total = count + (excess[j] >= bar), total + excess[j] * (excess[j] >= bar)
        if count <= 2 * max(in_use, least) or (count == before and bar > 1e-300):
            break
        bar = total / count * (1 - 1e-9)
    count = 0
    for j in range(len(chosen)):
        chosen[count] = j
        count += w[j] != 0 or excess[j] >= bar or not (l1[j] or positive[j])
    return count


def _search(loss: Any, data: Any, terms: Any, at: Any, line: Any, costs: Any) -> float:
    """Halve the step until J falls by a share of its promise, and go there. The new J."""
    (_, _, Y, weight), (w, _, rows), (step, shift, promise), (cost, floor) = data, at, line, costs
    (l1, l2, _), length = terms, 1.0
    while length > SHORTEST:
        for r in range(len(weight)):  # no loss may overflow on a row of weight 0
            z = rows.scores[0, r] + length * (rows.change[0, r] + shift)
            rows.trial[0, r] = z if weight[r] > 0 else 0.0
        found = loss.row_terms(rows.trial, Y, weight, 0, rows.slopes, rows.curvatures) - floor
        for j in range(len(w)):
            new = w[j] + length * step[j]
            found += l1[j] * abs(new) + l2[j] * new**2 / 2
        if falls_enough(found, cost, floor, length * promise):
            add_to(w, length, step)
            copy(rows.trial[0], rows.scores[0], len(weight))
            return found
        length /= 2
    return np.inf
