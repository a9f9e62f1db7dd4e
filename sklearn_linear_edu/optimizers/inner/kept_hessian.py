"""A Hessian in float32 that serves several of Newton's steps (the chord method).

Near the minimum, and from one point of a regularisation path to the next, the Hessian changes
little. An old one then gives nearly as good a step, and saves the N P^2 operations of forming it.
See Kelley, "Iterative Methods for Linear and Nonlinear Equations", 1995, section 5.4.
"""

import numpy as np

from ..._typing import Array
from ...losses.facts import RowHessians
from ...objective.loss_hessian import hessian_from_rows
from ...objective.timings import Timings
from .base import FLOAT32_ERROR, Accuracy, QuadraticModel
from .preconditioners import DAMPING, float32_rows

#: After a step whose relative decrease is below this, the Hessian has hardly changed.
SHORT_STEP = 4e-4
#: An old Hessian serves as long as each step's decrease is at most this fraction of the last one's.
CONTRACTION = 0.01
#: A Hessian that takes at most this many evaluations of J is formed at every step.
CHEAP = 0.5
#: One that takes at most this many is formed at each point of a path, where one step with a new
#: Hessian is often enough.
CHEAP_ON_PATH = 5


class KeptHessian:
    """The loss's Hessian over all weights, as one matrix for each independent block of outputs."""

    def __init__(self) -> None:
        self.blocks: list[Array] = []
        #: The rows' own Hessians that they were summed from.
        self.curvatures: RowHessians | None = None
        #: Whether the latest call of ``update`` formed them.
        self.is_fresh = False
        self._decrease_before = np.inf
        #: The time to form them, in evaluations of J.
        self._evaluations: float | None = None

    def update(self, model: QuadraticModel, accuracy: Accuracy) -> float:
        """Form the Hessian anew unless the old one serves, and return the error of its steps."""
        (J, point), last, before = model, accuracy.last_decrease, self._decrease_before
        self._decrease_before = last
        if self._evaluations is None:
            t = Timings(J)
            self._evaluations = t.hessian(point.theta.size) / t.evaluation
        if last == np.inf:  # a fit's first step, so any Hessian is from the last point of a path
            still_serves = self._evaluations > CHEAP_ON_PATH
        else:
            still_serves = last <= min(SHORT_STEP, CONTRACTION * before)
        is_outdated = self._evaluations <= CHEAP or not still_serves
        self.is_fresh = not self.blocks or (is_outdated and not J.is_least_squares)
        if not self.is_fresh:
            return min(FLOAT32_ERROR + max(hessian_drift(last), _rate(last, before)), 0.3)
        everything, rows = np.ones((J.blocks.shape[1], J.shape[1]), bool), float32_rows(J)
        # Under the squared loss, every target has the same Hessian.
        blocks = J.blocks[:1] if J.is_least_squares else J.blocks
        h = self.curvatures = J.row_hessians(point)
        self.blocks = [hessian_from_rows(h.of_outputs(own), everything, rows) for own in blocks]
        for H in self.blocks:
            H.flat[:: len(H) + 1] *= 1 + DAMPING
        return FLOAT32_ERROR


def hessian_drift(relative_decrease: float) -> float:
    """Estimate the relative change in H over a step that lowered J by this fraction.

    Newton's step d lowers J by d'H d / 2, so its length goes as the root of the decrease. H changes
    by a fraction of about that length, and a step from the old H has that relative error. The
    factor 3 is an empirical margin.
    """
    return 3 * relative_decrease**0.5


def _rate(last: float, before: float) -> float:
    """The factor by which the error of the weights fell in the last step."""
    return (last / before) ** 0.5 if last < before else 1.0
