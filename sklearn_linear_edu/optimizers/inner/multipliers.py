"""The method of multipliers, for a quadratic plus a penalty of which only ``prox`` is known.

With a step t and a guess m at the penalty's slope, put its envelope in its place:

    least over u of  penalty(u) + |w + t m - u|^2 / (2 t),    at u = prox(w + t m, t)

That is smooth, with the slope (w + t m - u) / t, so Newton's method minimises the sum however
ill-conditioned H is (Li, Sun and Toh, 2018). The slope there is the next m, and w and u meet:
u is then at most (u - w)' H (u - w) / 2 above the minimum.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._typing import Array
from ...linalg.factor import EPS, Factor
from ...objective.regularizer import Regularizer
from ..line_search import zero_of_slope

#: Long steps make a smooth problem, and short ones an exact one. Each round shortens them so much.
SHRINK = 0.03
#: On a singular H the steps can run away. They have, once what is left has grown so many times.
RUNAWAY = 1e20


def by_multipliers(H: Array, g: Array, start: Array, w: Array, penalty: Regularizer) -> Array:
    """The minimum of g'(w - start) + (w - start)' H (w - start) / 2 + penalty(w), from w."""

    H = H + np.diag(1e-13 * H.diagonal())  # so that rounding leaves no way down for ever
    at_start = penalty.nonsmooth_value(start)

    def slope(w: Array) -> Array:
        return g + H @ (w - start)

    def gain(u: Array) -> tuple[float, float]:
        """How far the cost at u is below that at the start, and the rounding error in that."""
        d, value = u - start, penalty.nonsmooth_value(u)
        return at_start - value - float(g @ d + d @ H @ d / 2), 10 * EPS * value

    safe = 1 / np.abs(H).sum(axis=1).clip(1e-12 * H.max() + 1e-290)
    u, m, best, (gained, noise) = w, penalty.slope_near(w, slope(w)), w, gain(w)
    t, left, failures = np.maximum(safe, penalty.step_to_cross(w) * (m != 0)), np.inf, 0
    # Slopes see further than values, and the proof of a minimum needs them.
    floor = 1e-7 * noise + 1e3 * EPS**2 * float(w**2 @ H.diagonal())
    for _ in range(20):
        # At t = |u / m| the envelope is a parabola as far out as u: that is as smooth as need be.
        smooth = np.divide(np.abs(u), np.abs(m), out=np.zeros_like(u), where=m != 0)
        t = penalty.feasible_steps(SHRINK * np.maximum(t, smooth))
        envelope = Envelope(penalty, t, m)
        for _ in range(3):
            w, unsolved = _newton(H, slope, envelope, w, max(1e-5 * gained, floor))
            if unsolved == np.inf or unsolved / RUNAWAY > max(left, floor):
                return best
            u = envelope.prox(w + t * m)
            apart = float((u - w) @ H @ (u - w)) / 2
            if unsolved <= max(1e-3 * apart, noise):
                break
            failures += 1
        m, before, left, found = envelope.slope(w), left, apart + unsolved, gain(u)
        if found[0] >= gained - found[1]:
            best, (gained, noise) = u, found
        if left <= max(1e-5 * gained, floor) or before / 10 < left < noise or failures > 4:
            break
    return best


class Envelope:
    def __init__(self, penalty: Regularizer, t: Array, m: Array) -> None:
        self.penalty, self.prox, self.t, self.m = penalty, penalty.prox_at(t), t, m

    def slope(self, w: Array) -> Array:
        v = w + self.t * self.m
        return (v - self.prox(v)) / self.t

    def hessian(self, w: Array) -> Array:
        return self.penalty.envelope_hessian(w + self.t * self.m, self.t)


def _newton(
    H: Array, slope: Callable[[Array], Array], envelope: Envelope, w: Array, accuracy: float
) -> tuple[Array, float]:
    """The minimum of the quadratic plus the envelope, and about how much higher w still is."""
    caution, before, least = 1e-3, np.inf, np.inf
    for _ in range(20):
        own, pull = slope(w), envelope.slope(w)
        gradient, v = own + pull, np.abs(w + envelope.t * envelope.m)
        # Along a straight stretch, lend the curvature of a parabola through 0 with the same slope.
        lent = caution * np.abs(pull) / v.clip(1e-150)
        d = -Factor(H + envelope.hessian(w) + np.diag(lent), None, 0 * w).solve(gradient)
        promise = -float(gradient @ d)
        least = min(least, abs(promise))
        if not abs(promise) / RUNAWAY <= max(least, accuracy):
            return w, np.inf
        along = partial(_slope_along, envelope, w, d, float(own @ d), float(d @ H @ d))
        length = zero_of_slope(along, promise, longest=1e3) if promise > accuracy else 1.0
        w = w + length * d
        if (promise <= accuracy and d**2 @ lent <= promise / 2) or not length * promise > 0:
            return w, 0.0
        if abs(promise - before) <= 0.01 * promise:  # only rounding is left
            break
        before = promise
        caution = min(caution * (0.03 if length > 0.5 else 1.0 if length > 0.1 else 30.0), 1.0)
    return w, promise


def _slope_along(
    envelope: Envelope, w: Array, d: Array, first: float, curvature: float, length: float
) -> float:
    return float(first + length * curvature + envelope.slope(w + length * d) @ d)
