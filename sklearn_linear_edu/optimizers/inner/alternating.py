"""Minimise a quadratic model with an L1 term by alternating coordinate descent and CG.

A sweep of coordinate descent finds which weights are non-zero, and their signs. With those fixed
the model is a smooth quadratic, which conjugate gradients (CG) minimise. A few directions of low
curvature slow coordinate descent greatly, but hardly affect CG. Such directions are common: the
one-hot columns of a category add up to nearly the intercept's column.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._typing import Array
from ...linalg.conjugate_gradients import conjugate_gradients
from ...objective.cost import Objective, inner
from ...objective.point import Point
from ...objective.products import hessian_diagonal, products_at
from ...objective.timings import Timings
from .column_sweeps import stopping_fraction
from .preconditioners import diagonal

#: The relative error at which a run of conjugate gradients ends.
ACCURACY = 0.1
#: The most steps in one such run.
STEPS = 30


class Alternating:
    """Minimises J's quadratic model at a point, over the weights in the mask ``working``."""

    def __init__(self, J: Objective, point: Point, working: Array) -> None:
        self.J, self.point, self.working = J, point, working
        self.H = products_at(J, point, np.float32)
        self.scale = working / (hessian_diagonal if Timings(J).sparse else diagonal)(J, point)
        self.products = self.sweeps = 0

    def finish(self, w: Array, sweep: Callable[[Point], Array], tol: float, most: int) -> Array:
        """Return the minimum, starting from w, or the weights after ``most`` Hessian products.

        ``sweep`` runs coordinate descent from a point, and returns its step.
        """
        point = self.point
        at_first = self._subgradient_size(point.theta, point.gradient)
        enough = at_first * stopping_fraction(at_first, point.cost or 1.0, tol)
        while self.products < most:
            w = self._best_shifted(w)
            g = point.gradient + self._times(w - point.theta)
            if not self._subgradient_size(w, g) > max(enough, 1e-22 * point.cost):
                break
            w, g = self._with_these_signs(w, g)
            w = w + sweep(replace(point, theta=w, gradient=g))
            self.sweeps += 1
        return w

    def _subgradient_size(self, w: Array, g: Array) -> float:
        """Return the squared norm of the smallest subgradient, scaled by H's inverse diagonal."""
        slope = self.J.penalty.smallest_subgradient(w, g)
        return inner(slope, self.scale * slope)

    def _times(self, V: Array) -> Array:
        """Return H V, and count the product."""
        self.products += 1
        # V is divided by its largest entry, so that it cannot overflow or underflow in float32.
        size = np.abs(V).max() or 1.0
        return size * self.H.outward(self.H.times(self.H.inward(V / size)))

    def _best_shifted(self, w: Array) -> Array:
        """Shift each column's K softmax weights by the constant that minimises the penalty.

        The loss ignores such a shift c. The penalty sum_k l1 |w_k - c| + l2 (w_k - c)^2 / 2 is
        least either at one of the weights, or where its derivative is 0:

            c = mean(w) + (j / K) (l1 / l2)

        Here j is the number of weights above c minus the number below, so it is one of -K, -K + 2,
        ..., K. The best c is the median of those K + 1 candidates and the K weights (Li and Osher,
        2009).
        """
        if not len(self.J.null_directions):
            return w
        penalty, K = self.J.penalty, len(w)
        # The floor keeps the ratio finite without an L2 term, where c is a median of the weights.
        l1_over_l2 = penalty.strength / np.maximum(penalty.l2, 1e-200 * penalty.strength + 1e-300)
        candidates = w.mean(axis=0) + np.arange(-K, K + 1, 2)[:, None] / K * l1_over_l2
        shift = np.partition(np.vstack([w, candidates]), K, axis=0)[K]
        return w - shift * (penalty.nonsmooth & self.working.all(axis=0))

    def _with_these_signs(self, w: Array, g: Array) -> tuple[Array, Array]:
        """Take a CG step with the signs of w fixed. Return the new weights and gradient.

        A weight that would cross 0 stops there. The step is shortened until the model decreases.
        """
        penalty, H = self.J.penalty, self.H
        moving = penalty.movable(w) & self.working
        slope, scale = penalty.smallest_subgradient(w, g) * moving, H.inward(self.scale * moving)
        size = np.abs(slope).max() or 1.0
        found = conjugate_gradients(
            H.times, H.inward(slope / -size), lambda r: scale * r, ACCURACY, STEPS
        )
        step = size * H.outward(found.x)
        self.products += found.steps
        for length in 0.3 ** np.arange(4):
            move = np.where(penalty.nonsmooth & (w * (w + length * step) < 0), -w, length * step)
            change = self._times(move)
            if inner(slope + change / 2, move) < 0:
                return w + move, g + change
        return w, g
