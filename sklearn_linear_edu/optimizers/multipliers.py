"""The method of multipliers, for a quadratic plus a penalty of which only ``prox`` is known.

With a step t and a guess m at the penalty's slope, put its envelope in its place:

    least over u of  penalty(u) + |w + t m - u|^2 / (2 t),    at u = prox(w + t m, t)

That is smooth, with the slope (w + t m - u) / t, so Newton's method minimises the sum however
ill-conditioned H is (Li, Sun and Toh, 2018). The slope there is the next m, and w and u meet.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..linalg.factor import EPS, Factor
from ..objective.regularizer import Regularizer
from .line_search import where_level


def by_multipliers(H: Array, g: Array, start: Array, w: Array, penalty: Regularizer) -> Array:
    """The minimum of g'(w - start) + (w - start)' H (w - start) / 2 + penalty(w), from w."""
    safe = penalty.feasible_steps(1 / np.abs(H).sum(axis=1).clip(1e-12 * H.max() + 1e-290))

    def envelope_slope(m: Array, t: Array, w: Array) -> Array:
        return (w + t * m - penalty.prox(w + t * m, t)) / t

    def distance(w: Array, slope: Array) -> float:
        """From the minimum, by the length of a proximal gradient step."""
        return float(np.linalg.norm((w - penalty.prox(w - safe * slope, safe)) / np.sqrt(safe)))

    enough = max(1e-7 * distance(start, g), 4 * EPS * float(np.linalg.norm(w / np.sqrt(safe))))
    u, m = w, -(g + H @ (w - start))
    # Long steps make a smooth problem, and short ones an exact one.
    for length in np.geomspace(1e3, 1e-3, 7).repeat([1, 1, 1, 1, 1, 2, 4]):
        if distance(u, g + H @ (u - start)) <= enough:
            break
        t = length * safe
        slope_at, factor, before = partial(envelope_slope, m, t), None, np.inf
        for _ in range(50):
            model = g + H @ (w - start)
            slope = model + slope_at(w)
            size, wanted = (np.linalg.norm(np.sqrt(safe) * v) for v in (slope, slope_at(w) - m))
            if size <= max(1e-3 * min(length, 1) * wanted, enough / min(10 * length, 10)):
                break
            if factor is None or size > 0.05 * before:  # the last one has gone stale
                bend = (np.eye(len(w)) - penalty.prox_slopes(w + t * m, t)) / t[:, None]
                factor = Factor(H + (bend + bend.T) / 2, None, np.zeros(len(w)))
            d, before = -factor.solve(slope), float(size)
            along = partial(_slope_along, slope_at, w, d, model @ d, d @ H @ d)
            if not (moved := where_level(along, -slope @ d)):
                break
            w = w + moved * d
        u, m = penalty.prox(w + t * m, t), slope_at(w)
    return u


def _slope_along(
    slope_at: partial[Array], w: Array, d: Array, first: float, curvature: float, length: float
) -> float:
    return float(first + length * curvature + slope_at(w + length * d) @ d)
