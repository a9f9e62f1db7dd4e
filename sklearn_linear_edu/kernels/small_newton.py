"""Newton's method for a small logistic regression with an L2 penalty, in one compiled call."""

import math

import numpy as np

from .._typing import Array
from .jit import inlined, kernel
from .lines import add, dot


@inlined
def _evaluate(problem: tuple[Array, ...], w: Array, z: Array, r: Array, h: Array) -> float:
    """J at w. Fills in the scores z, and the weighted derivatives r and curvatures h."""
    columns, y, s, l2 = problem
    cost = 0.0
    z[0, :] = 0.0
    for j in range(len(w)):
        add(columns, j, w[j], z, 0)
        cost += l2[j] * w[j] ** 2 / 2
    for n in range(len(y)):
        sign = 1 - 2 * y[n]
        m, e = sign * z[0, n], math.exp(-abs(z[0, n]))
        cost += s[n] * (max(m, 0.0) + math.log1p(e))
        r[0, n] = s[n] * sign * (1.0 if m > 0 else e) / (1 + e)
        h[n] = s[n] * e / (1 + e) ** 2
    return cost


@inlined
def _four_dots(columns: Array, i: int, v: Array, out: Array) -> None:
    """out[i:i + 4] = columns[i:i + 4] @ v. Four at once share the reading of v."""
    last = len(columns) - 1
    j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
    a = b = c = d = 0.0
    for n in range(len(v)):
        a += columns[i, n] * v[n]
        b += columns[j, n] * v[n]
        c += columns[k, n] * v[n]
        d += columns[m, n] * v[n]
    out[i], out[j], out[k], out[m] = a, b, c, d


@inlined
def _solve(H: Array, x: Array) -> None:
    """x = H^-1 x, by Cholesky on H's lower triangle. NaN if H is not positive definite."""
    for i in range(len(x)):
        for j in range(i + 1):
            rest = H[i, j]
            for k in range(j):
                rest -= H[i, k] * H[j, k]
            H[i, j] = np.sqrt(rest) if i == j else rest / H[j, j]
            x[i] = x[i] / H[i, i] if i == j else x[i] - H[i, j] * x[j]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= H[i, i]
        for j in range(i):
            x[j] -= H[i, j] * x[i]


@kernel
def newton_iterates(problem: tuple[Array, ...], W: Array, G: Array, costs: Array) -> int:
    """Fill the rows of W, G and ``costs`` after the start W[0], and return how many there are."""
    columns, _, _, l2 = problem
    P, N = columns.shape
    z, r, weighted, h = np.empty((1, N)), np.empty((1, N)), np.empty((1, N)), np.empty(N)
    H, step, promise = np.empty((P, P)), np.empty(P), np.inf
    costs[0] = _evaluate(problem, W[0], z, r, h)
    for t in range(len(W)):
        for j in range(P):
            G[t, j] = step[j] = dot(columns, j, r, 0) + l2[j] * W[t, j]
        if t + 1 == len(W) or promise <= 1e-14 * costs[t]:
            return t + 1
        for j in range(P):
            for n in range(N):
                weighted[0, n] = h[n] * columns[j, n]
            for i in range(0, j + 1, 4):
                _four_dots(columns, i, weighted[0], H[j])
            H[j, j] += l2[j]
        _solve(H, step)
        promise = 0.0
        for j in range(P):
            promise += G[t, j] * step[j]
        # Far from the minimum, steps fall short (see ``extend``): try twice the length first.
        length = 2.0 if promise > 0.1 * costs[t] else 1.0
        while True:
            for j in range(P):
                W[t + 1, j] = W[t, j] - length * step[j]
            costs[t + 1] = _evaluate(problem, W[t + 1], z, r, h)
            if costs[t + 1] <= costs[t] * (1 + 1e-14) - 0.1 * length * promise:
                break
            length /= 2
            if length < 1e-3:
                return t + 1
    return len(W)
