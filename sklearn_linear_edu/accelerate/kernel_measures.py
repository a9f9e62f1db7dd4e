"""How the kernels of Newton's steps measure their progress.

``terms`` are the L1 and L2 strengths and ``positive``, and ``columns`` the mean, scale and spread.
"""

from typing import Any

import numpy as np

from .._typing import Array


def promised(w: Array, g: Array, step: Array, l1: Array) -> float:
    """The fall in J along the whole step, if its smooth part kept the slope g."""
    fall = 0.0
    for j in range(len(w)):
        new = w[j] + step[j]  # where the sign stays, a short step must not be lost in rounding
        rise = np.sign(new) * step[j] if new * w[j] > 0 else abs(new) - abs(w[j])
        fall -= g[j] * step[j] + l1[j] * rise
    return fall


def falls_enough(found: float, cost: float, floor: float, promise: float) -> bool:
    """Armijo's test, which forgives J its rounding."""
    return found <= cost + 1e-14 * (cost + abs(floor)) - 0.1 * promise


def gradient_square(w: Array, g: Array, columns: Any, given: Any) -> float:
    """That of one output's ``user_gradient``. ``given`` are the terms in the user's units."""
    mean, scale, (l1, _, positive) = columns[0], columns[1], given
    pull = g[len(mean)] if len(l1) > len(mean) else 0.0
    total = pull**2
    for j in range(len(mean)):
        slope = pull * mean[j] + (g[j] / scale[j] if scale[j] else 0.0)
        slope += l1[j] * np.sign(w[j]) if w[j] else absorbed(-slope, l1[j], positive[j])
        total += slope**2
    return total


def absorbed(pull: float, l1: float, positive: bool) -> float:
    return min(pull, l1) if positive else max(min(pull, l1), -l1)


def duality_gap(w: Array, cost: float, g: Array, terms: Any, layout: Any, errors: Any) -> float:
    """``ElasticNet.dual_gap``, which forgives a slope its noise. Any doubt counts against it."""
    (l1, l2, positive), (spread, P), (noise, doubt) = terms, layout, errors
    c, gap, loss = 1.0, 0.0, cost
    for start in range(0, len(w), P):
        for j, i in enumerate(range(start, start + len(spread))):
            loss -= l1[i] * abs(w[i]) + l2[i] * w[i] ** 2 / 2
            size = (-g[i] if positive[i] else abs(g[i])) + (doubt - noise) * spread[j]
            c = l1[i] / size if c * size > l1[i] and l2[i] == 0 else c
    for start in range(0, len(w), P):
        for j, i in enumerate(range(start, start + len(spread))):
            pull = c * (l2[i] * w[i] - g[i])
            held = absorbed(pull, l1[i], positive[i])
            gap += l1[i] * abs(w[i]) - held * w[i] + (l1[i] > 0) * doubt * abs(w[i])
            excess = abs(pull - held - l2[i] * w[i]) + (doubt - noise) * spread[j]
            gap += excess**2 / (2 * l2[i]) if l2[i] > 0 and not excess <= 0 else 0.0
    gap += (1 - c) * loss
    return 0.0 if gap < 0 else gap
