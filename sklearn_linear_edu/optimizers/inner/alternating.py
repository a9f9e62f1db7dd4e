"""Minimise a model under L1 on which sweeps crawl, by taking turns with conjugate gradients.

A sweep finds which weights are non-zero, and their signs. With those the model is a parabola, on
which conjugate gradients are hardly slowed by a few weak directions. Those are common: the columns
of one category nearly add up to the intercept's.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._typing import Array
from ...kernels.column_sweeps import stopping_fraction
from ...linalg.conjugate_gradients import conjugate_gradients
from ...objective.cost import Objective, inner
from ...objective.point import Point
from ...objective.products import hessian_diagonal, products_at
from ...objective.timings import Timings
from .preconditioners import diagonal

#: The relative error at which conjugate gradients end their turn, and the most steps in one.
ACCURACY, STEPS = 0.1, 30


class Alternating:
    """For J's model at a point, over the weights in the mask ``working``."""

    def __init__(self, J: Objective, point: Point, working: Array) -> None:
        self.J, self.point, self.working = J, point, working
        self.H = products_at(J, point, np.float32)
        self.scale = working / (hessian_diagonal if Timings(J).sparse else diagonal)(J, point)
        self.products = self.sweeps = 0

    def finish(self, w: Array, sweep: Callable[[Point], Array], tol: float, most: int) -> Array:
        """The minimum, from the weights w, or where ``most`` products have got to."""
        point = self.point
        at_first = self._steepness(point.theta, point.gradient)
        enough = at_first * stopping_fraction(at_first, point.cost or 1.0, tol)
        while self.products < most:
            w = self._levelled(w)
            g = point.gradient + self._times(w - point.theta)
            if not self._steepness(w, g) > max(enough, 1e-22 * point.cost):
                break
            w, g = self._with_these_signs(w, g)
            w, self.sweeps = w + sweep(replace(point, theta=w, gradient=g)), self.sweeps + 1
        return w

    def _steepness(self, w: Array, g: Array) -> float:
        slope = self.J.penalty.smallest_subgradient(w, g)
        return inner(slope, self.scale * slope)

    def _times(self, V: Array) -> Array:
        self.products += 1
        size = np.abs(V).max() or 1.0  # taken out, so that float32 can hold the rest
        return size * self.H.outward(self.H.times(self.H.inward(V / size)))

    def _levelled(self, w: Array) -> Array:
        """Softmax ignores a constant in a column's weights, so the penalty alone decides it.

        That is a median of the weights and of K + 1 points about their mean (Li and Osher, 2009).
        """
        if not len(self.J.null_directions):
            return w
        penalty, K = self.J.penalty, len(w)
        reach = penalty.strength / np.maximum(penalty.l2, 1e-200 * penalty.strength + 1e-300)
        points = w.mean(axis=0) + np.arange(-K, K + 1, 2)[:, None] / K * reach
        shift = np.partition(np.vstack([w, points]), K, axis=0)[K]
        return w - shift * (penalty.nonsmooth & self.working.all(axis=0))

    def _with_these_signs(self, w: Array, g: Array) -> tuple[Array, Array]:
        """Lower weights, of which none has passed 0, and the model's slopes there."""
        penalty, H = self.J.penalty, self.H
        moving = penalty.movable(w) & self.working
        slope, scale = penalty.smallest_subgradient(w, g) * moving, H.inward(self.scale * moving)
        size = np.abs(slope).max() or 1.0
        found = conjugate_gradients(
            H.times, H.inward(slope / -size), lambda r: scale * r, ACCURACY, STEPS
        )
        step, self.products = size * H.outward(found.x), self.products + found.steps
        for length in 0.3 ** np.arange(4):
            move = np.where(penalty.nonsmooth & (w * (w + length * step) < 0), -w, length * step)
            change = self._times(move)
            if inner(slope + change / 2, move) < 0:
                return w + move, g + change
        return w, g
