"""Minimise the quadratic model of a softmax on dense X, by alternating coordinate descent and CG.

A sweep of coordinate descent finds which weights are non-zero, and their signs. With those fixed
the model is a smooth quadratic, which conjugate gradients (CG) minimise. A step of CG serves all
the classes with two matrix products in float32, and so can take far less time than a sweep.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._typing import Array
from ...linalg.conjugate_gradients import conjugate_gradients
from ...objective.cost import Objective, inner
from ...objective.point import Point
from ...objective.products import products_at
from .base import Accuracy, QuadraticModel
from .column_sweeps import ColumnSweeps, Swept, stopping_fraction
from .preconditioners import diagonal
from .softmax_shift import best_shifted
from .swept_step import FRACTION_OF_GAP, floored_if_early, in_sweep_order

#: The relative error at which a run of conjugate gradients ends.
ACCURACY = 0.1
#: The most steps in one such run.
STEPS = 30
#: Conjugate gradients join in only if this many sweeps have not sufficed.
FIRST_SWEEPS = 6


def step_by_alternating(
    model: QuadraticModel,
    working: Array,
    accuracy: Accuracy,
    most_sweeps: int,
    sweeps_per_product: float,
) -> Swept:
    """Minimise the model over ``working``, in at most the time of ``most_sweeps`` sweeps."""
    (J, point), tol = floored_if_early(model, accuracy), FRACTION_OF_GAP * accuracy.gap
    sweeps = ColumnSweeps(J, point, in_sweep_order(J, working))
    swept = sweeps.run(point, min(most_sweeps, FIRST_SWEEPS), tol)
    if swept.arrived or most_sweeps <= FIRST_SWEEPS:
        return swept
    both, most_products = Alternating(J, point, working), int(most_sweeps / sweeps_per_product)
    w = both.finish(point.theta + swept.step, lambda at: sweeps.run(at, 1).step, tol, most_products)
    work = swept.work + both.sweeps + both.products * sweeps_per_product
    return swept._replace(step=w - point.theta, work=work, arrived=both.products < most_products)


class Alternating:
    """Minimises J's quadratic model at a point, over the weights in the mask ``working``."""

    def __init__(self, J: Objective, point: Point, working: Array) -> None:
        self.J, self.point, self.working = J, point, working
        self.H = products_at(J, point, np.float32)
        self.scale = working / diagonal(J, point)
        self.products = self.sweeps = 0

    def finish(self, w: Array, sweep: Callable[[Point], Array], tol: float, most: int) -> Array:
        """Return the minimum, starting from w, or the weights after ``most`` Hessian products.

        ``sweep`` runs coordinate descent from a point, and returns its step.
        """
        point = self.point
        at_first = self._subgradient_size(point.theta, point.gradient)
        enough = at_first * stopping_fraction(at_first, point.cost or 1.0, tol)
        while self.products < most:
            w = best_shifted(self.J.penalty, w, self.working)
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
