"""The kernel of ``column_newton.py``: one step, from choosing its weights to the new gradient.

Column j of the design is ``lines[j] - offset[j]``. A sweep moves the intercept along with each
weight, so that it stays at its best, which centres the column without filling it (Friedman, Hastie
and Tibshirani, 2010). Anderson's extrapolation speeds the sweeps up (Bertrand and Massias, 2021).
"""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import (
    add,
    add_product,
    add_to,
    dot,
    dot_squares,
    factorize,
    inner,
    solve_transposed,
    solve_upper,
)
from .column_sweeps import share_to_leave
from .express_kernels import absorbed, duality_gap, gradient_square
from .row_terms import copy

#: The sweeps from one extrapolation to the next.
ROUND = 5


def newton_step(
    loss: Any, data: Any, columns: Any, terms: Any, at: Any, sizes: Any, limits: Any
) -> tuple[float, float, float, float, bool]:
    """Update the weights w and the slopes g, and in ``rows`` the scores and the curvatures.

    Gives the new cost, or infinity if there is no lower one, then the fall that was promised, the
    gradient's length for the user, a guess at the gap, and whether the sweeps came to an end.
    """
    (lines, offset, _, weight), (w, g, rows), (cost, floor, noise, aim) = data, at, sizes
    (l1, l2, _), D, N = terms, len(columns[0]), len(weight)
    chosen: Any = np.empty(D, np.int64)
    chosen = chosen[: _choose(w, g, terms, limits[0], chosen, np.empty(D))]
    n, h, U = len(chosen), rows[1:2], rows[2:3]
    for r in range(N):
        h[0, r] *= weight[r]
    # For each chosen weight: its column's mean, the model's slope and curvature, and its value.
    own, mass, pull = np.empty((4, n)), h[0].sum(), g[D] if len(w) > D else 0.0
    for i, j in enumerate(chosen):
        own[0, i] = mean = dot(lines, j, h, 0) / mass if len(w) > D else 0.0
        own[1, i], own[3, i] = g[j] + (offset[j] - mean) * pull, w[j]
        own[2, i] = max(dot_squares(lines, j, h, 0) - mean**2 * mass, 0.0) + l2[j] + 1e-290
    past = np.zeros((ROUND + 2, n + N + 1)), np.empty((2, ROUND + 1, ROUND))
    solved = _sweeps((lines, h, mass, chosen, own), w, terms, past, (cost, aim, limits[1]))

    step, promise = np.zeros(len(w)), 0.0
    U[:], shift = 0.0, -pull / mass
    for i, j in enumerate(chosen):
        step[j] = past[0][0, N + i] - w[j]
        if step[j]:
            add(lines, j, step[j], U, 0)
            new, shift = w[j] + step[j], shift - own[0, i] * step[j]
            rise = np.sign(new) * step[j] if new * w[j] > 0 else abs(new) - abs(w[j])
            promise -= g[j] * step[j] + l1[j] * rise
    if len(w) > D:
        step[D] = shift + inner(step[:D], offset)
        promise -= pull * step[D]
    cost = _search(loss, data, terms, at, (step, shift, promise), (cost, floor))
    total = rows[5].sum()
    for j in range(len(w)):
        g[j] = dot(lines, j, rows, 5) - offset[j] * total + l2[j] * w[j]
    gap = duality_gap(w, cost, g, terms, (columns[2], len(w)), (noise, 0.0))
    return cost, promise, np.sqrt(gradient_square(w, g, columns, columns[3])), gap, solved


def _choose(w: Array, g: Array, terms: Any, least: int, chosen: Array, excess: Array) -> int:
    """``working_set``, in loops. The bar for a zero rises to the mean of those above it."""
    room, bar, count = 0, 1e-300, len(chosen)
    for j in range(len(chosen)):
        room += w[j] != 0 or not (terms[0][j] or terms[2][j])
        excess[j] = 1.05 * (-g[j] if terms[2][j] else abs(g[j])) - terms[0][j] if w[j] == 0 else 0.0
    while True:
        before, count, total = count, 0, 0.0
        for j in range(len(chosen)):
            count, total = count + (excess[j] >= bar), total + excess[j] * (excess[j] >= bar)
        if count <= 2 * max(room, least) or (count == before and bar > 1e-300):
            break
        bar = total / count * (1 - 1e-9)
    count = 0
    for j in range(len(chosen)):
        chosen[count] = j
        count += w[j] != 0 or excess[j] >= bar or not (terms[0][j] or terms[2][j])
    return count


def _sweeps(model: Any, w: Array, terms: Any, past: Any, aims: Any) -> bool:
    """To the model's minimum, in ``states[0]``. The later states are those of a round's sweeps.

    A state is h times the change in each row's score, the weights, and the sum of the former.
    """
    (lines, h, mass, chosen, own), (l1, l2, positive), (cost, aim, most) = model, terms, aims
    states, enough, full = past[0], 0.0, True
    now, size = states[0, h.shape[1] :], states.shape[1]
    copy(own[3], now, len(chosen))
    for sweep in range(most):
        place, progress, total = sweep % ROUND + 1, 0.0, now[-1]
        if place == 1:
            copy(states[0], states[1], size)
        for i, j in enumerate(chosen):
            if not (full or now[i] != 0):
                continue
            slope = own[1, i] + l2[j] * (now[i] - w[j]) + dot(lines, j, states, 0)
            wanted = now[i] * own[2, i] - slope + own[0, i] * total
            new = (wanted - absorbed(wanted, l1[j], positive[j])) / own[2, i]
            move, now[i] = new - now[i], new
            if move != 0:
                add_product(lines, j, move, h, 0, states, 0)
                total, progress = total + move * own[0, i] * mass, progress + own[2, i] * move**2
        now[-1] = total
        if sweep == 0:
            enough = max(progress * share_to_leave(progress, cost, aim), 1e-24 * cost)
        if full and progress <= enough:
            return True
        full = progress <= enough or place == ROUND  # between those, zeros are passed over
        copy(states[0], states[place + 1], size)
        if place == ROUND:
            _extrapolate(model, w, terms, past)
    return False


def _extrapolate(model: Any, w: Array, terms: Any, past: Any) -> None:
    """Go to the mix of a round's states whose moves cancel best, if the model is lower there."""
    states, C, R, curvature = past[0], past[1][0], past[1][1], model[4][2]
    W = states[1:, model[1].shape[1] :]
    for a in range(ROUND):
        for b in range(a + 1):
            C[a, b] = 0.0
            for i in range(len(curvature)):
                C[a, b] += curvature[i] * (W[a + 1, i] - W[a, i]) * (W[b + 1, i] - W[b, i])
            C[b, a] = C[a, b]
        C[a, a], C[ROUND, a] = C[a, a] * (1 + 1e-12), 1.0
    mix, mixed = C[ROUND], states[1]
    if factorize(C[:ROUND], R[:ROUND]):
        solve_transposed(R, ROUND, mix)
        solve_upper(R, ROUND, mix)
        mixed[:] = 0.0
        for a in range(ROUND):
            add_to(mixed, mix[a] / mix.sum(), states[a + 2])
        if _height(model, w, terms, mixed) < _height(model, w, terms, states[0]):
            copy(mixed, states[0], len(mixed))


def _height(model: Any, w: Array, terms: Any, state: Array) -> float:
    (_, h, mass, chosen, own), (l1, l2, positive), N = model, terms, model[1].shape[1]
    height = -(state[-1] ** 2) / mass / 2
    for r in range(N):
        height += state[r] ** 2 / (2 * h[0, r] + 1e-300)
    for i, j in enumerate(chosen):
        new, move = state[N + i], state[N + i] - w[j]
        height += (own[1, i] + l2[j] * move / 2) * move + l1[j] * (abs(new) - abs(w[j]))
        height += np.inf if positive[j] and new < 0 else 0.0
    return height


def _search(loss: Any, data: Any, terms: Any, at: Any, line: Any, costs: Any) -> float:
    """Halve the step until J falls by a share of its promise, and go there. The new J."""
    (_, _, Y, weight), (w, _, rows), (step, shift, promise), (cost, floor) = data, at, line, costs
    length = 1.0
    while length > 1e-3:
        for r in range(len(weight)):  # no loss may overflow on a row of weight 0
            rows[3, r] = rows[0, r] + length * (rows[2, r] + shift) if weight[r] > 0 else 0.0
        found = loss.row_terms(rows[3:4], Y, weight, 0, rows[5:], rows[1:2]) - floor
        for j in range(len(w)):
            new = w[j] + length * step[j]
            found += terms[0][j] * abs(new) + terms[1][j] * new**2 / 2
        if found <= cost + 1e-14 * (cost + abs(floor)) - 0.1 * length * promise:
            add_to(w, length, step)
            copy(rows[3], rows[0], len(weight))
            return found
        length /= 2
    return np.inf
