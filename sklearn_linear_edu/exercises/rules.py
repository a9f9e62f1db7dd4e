"""Exercises on update rules that keep a state, and on Newton's method."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from .._typing import Array
from ..optimizers import Adam, Momentum
from .cases import Case, Round, exercise


@exercise(returns=("w", "M"))
def momentum_step(data: Round) -> Iterator[Case]:
    (w, M, g), rate, beta = (
        data.numbers(3, data.D),
        data.pick(0.1, 1, 0.3),
        data.pick(0.8, 0.3, 0.9),
    )
    new, summed = Momentum(beta).step(g, (M,), 1)[0], beta * M + g
    swapped = Momentum(1 - beta).step(g, (M,), 1)[0]
    mistakes = {
        "That sums the gradients, as PyTorch does. Here M is an average: g gets 1 - beta.": (
            (w - rate * summed, summed)
        ),
        "beta is the fraction of the old M that is kept.": (w - rate * swapped, swapped),
        "Step along the new M, not the old one.": (w - rate * M, new),
    }
    hint = "M keeps a fraction beta of itself, and takes the rest from g. Then w steps against M."
    yield Case((w, M, g, rate, beta), (w - rate * new, new), hint, mistakes, start=(w, None))


@exercise(returns=("w", "M", "S"))
def adam_step(data: Round) -> Iterator[Case]:
    (w, M, g), S = data.numbers(3, data.D), np.abs(data.numbers(data.D))
    t, rate = data.pick(3, 2, 10), data.pick(0.1, 0.5, 0.01)

    def step(M: Array, S: Array, g: Array, t: int, eps: float = 1e-8) -> tuple[Any, ...]:
        direction, scale, state = Adam(eps=eps).step(g, (M, S), t)
        return w - rate * scale * direction, *state

    new, M_new, S_new = step(M, S, g, t)
    mistakes = {
        "The averages start at 0, so correct them: divide each by 1 - beta^t.": step(
            M, S, g, 10**6
        ),
        "t already counts this update, so add nothing to it.": step(M, S, g, t + 1),
        "Return M and S as they are. The correction is for the step alone.": (
            (new, M_new / (1 - 0.9**t), S_new / (1 - 0.999**t))
        ),
    }
    hint = "M averages g, and S averages g^2. Correct both, then step by M / (sqrt(S) + eps)."
    yield Case((w, M, S, g, t, rate), (new, M_new, S_new), hint, mistakes, (w, None, None))

    # eps matters only where the gradient is about as small as eps itself.
    zeros, tiny = 0 * w, 1e-8 * g
    right = step(zeros, zeros, tiny, 1)
    inside = w - rate * tiny / np.sqrt(tiny**2 + 1e-8)
    mistakes = {
        "eps is missing. Without it, a gradient of 0 gives 0 / 0.": step(zeros, zeros, tiny, 1, 0),
        "In Adam, eps is added outside the square root.": (inside, *right[1:]),
    }
    hint = "It is right for large gradients. For tiny ones, the denominator needs eps = 1e-8."
    yield Case((w, zeros, zeros, tiny, 1, rate), right, hint, mistakes, (w, None, None))


@exercise("LargestSoFar", returns=("direction * scale", "U"))
def largest_so_far(data: Round) -> Iterator[Case]:
    # The old U is the larger in half of the entries. In the last round, 1e-8 is not negligible.
    unit = data.pick(1, 1, 1e-8)
    g = unit * np.abs(data.numbers(4)) * [1, -1, 1, -1]
    U = np.abs(g) * [0.5, 0.5, 2, 3]
    new = np.abs(g) * [1, 1, 1.8, 2.7]
    move = g / (new + 1e-8)
    mistakes = {
        "Divide by the new U, not the old one.": (g / (U + 1e-8), new),
        "Return the new U as the state, or the rule forgets it.": (move, U),
    }
    if unit < 1:
        mistakes["The 1e-8 in the denominator is missing."] = g / new, new
    hint = (
        "Use np.maximum and np.abs, and return (direction, scale, (U,)), with the state in a tuple."
    )
    yield Case((g, (U,), 1), (move, new), hint, mistakes, method="step", read=_move_and_state)


def _move_and_state(result: Any) -> tuple[Any, Any]:
    """A rule may split its move between the direction and the scale as it likes."""
    direction, scale, (U,) = result
    return direction * scale, U


@exercise()
def newton_step(data: Round) -> Iterator[Case]:
    (A, _, w), y = data.rows(), data.labels()
    w = (w / 4).round(1)
    p = expit(A @ w)
    g, H = A.T @ (p - y), A.T * (p * (1 - p)) @ A
    plain = w - np.linalg.solve(A.T @ A, g)
    mistakes = {"In the Hessian, each row has the weight p (1 - p).": plain}
    hint = "Solve H d = g, and return w - d. H and g must both be means, or both be sums."
    yield Case((A, y, w), w - np.linalg.solve(H, g), hint, mistakes, start=w)
