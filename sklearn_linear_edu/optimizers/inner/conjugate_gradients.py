"""Newton's step by conjugate gradients, which need only products with the Hessian.

This is the Newton-CG method (Nocedal and Wright, "Numerical Optimization", 2006, section 7.1). A
product H v = A' diag(h) A v takes two passes over X, and H itself is never formed.
"""

from dataclasses import replace

import numpy as np

from ..._typing import Array
from ...data.matrix import MOST_COPIED_ENTRIES
from ...linalg.conjugate_gradients import conjugate_gradients
from ...objective.cost import Objective
from ...objective.products import products_at, solve_by_products
from ...objective.timings import Timings
from . import preconditioners
from .base import FLOAT32_ERROR, Accuracy, InnerSolver, QuadraticModel, Step
from .cholesky import without_null_part
from .kept_hessian import SHORT_STEP, hessian_drift
from .preconditioner_choice import PreconditionerChoice

#: The products in a typical step. A harder one gets a better preconditioner instead of many more.
USUAL_PRODUCTS = 5
#: An exact preconditioner that took longer than this many products serves the next step too.
WORTH_REUSING = 2
#: The relative error and the most products of an exact step.
EXACT_ERROR, MOST_EXACT_PRODUCTS = 1e-8, 2000
#: A column is coarsely rounded if its rounding error is at least this fraction of its standard
#: deviation. float32 gives 6e-8 or more, and so does float64 if the column's mean is huge.
COARSE_ROUNDING = 3e-8


class ConjugateGradients(InnerSolver):
    """For a smooth penalty and many weights."""

    solves_to_rounding = False

    def __init__(self) -> None:
        self.choice: PreconditionerChoice | None = None
        self.is_reusable = False
        #: The L2 strengths that ``choice`` was made for. They change along a path.
        self.l2: Array | None = None

    @staticmethod
    def estimated_seconds(J: Objective, t: Timings) -> float:
        suits = J.penalty.smooth and (t.sparse or t.stored <= MOST_COPIED_ENTRIES)
        return USUAL_PRODUCTS * t.product if suits else np.inf

    def minimize(self, model: QuadraticModel, accuracy: Accuracy) -> Step:
        J, point = model
        if accuracy.is_exact:
            everything, limits = np.ones(J.shape, bool), (EXACT_ERROR, MOST_EXACT_PRODUCTS)
            return Step(solve_by_products(J, point, -point.gradient, everything, *limits)[0])
        if self.choice is None or self.l2 is not J.penalty.l2:
            self.choice, self.l2, self.is_reusable = PreconditionerChoice(J), J.penalty.l2, False
        choice, reuse = self.choice, self.is_reusable and accuracy.last_decrease <= SHORT_STEP
        new = None if reuse else choice.improve(point)
        self.is_reusable = bool(new and new.exact and new.time > WORTH_REUSING)
        if choice.current and (reuse or (new and new.exact)):  # it is H^-1, or nearly
            step, n_products = choice.current(-point.gradient), 0
            error = FLOAT32_ERROR + (hessian_drift(accuracy.last_decrease) if reuse else 0.0)
        else:
            step, n_products, error = _solve(model, choice, accuracy.error)
        choice.record(n_products, is_new=new is not None)
        return Step(without_null_part(J, step), error)


def _solve(
    model: QuadraticModel, choice: PreconditionerChoice, error: float
) -> tuple[Array, int, float]:
    """Solve H d = -g in float32. Returns d, the number of products, and the error that is left."""
    (J, point), inverse = model, choice.current
    H = products_at(_damped_for_rounding(J), point, np.float32)
    scale = np.ones(1) if inverse else H.inward(1 / preconditioners.diagonal(J, point))

    def precondition(residual: Array) -> Array:
        return H.inward(inverse(H.outward(residual))) if inverse else scale * residual

    size = np.abs(point.gradient).max() or 1.0  # we divide by this so that float32 can hold g
    g = H.inward(point.gradient / -size)
    found = conjugate_gradients(H.times, g, precondition, error, choice.most_products)
    return size * H.outward(found.x), found.steps, found.error


def _damped_for_rounding(J: Objective) -> Objective:
    """Add a little to the L2 strength of the coarsely rounded columns, for this step only.

    Columns that depend on each other up to rounding leave a direction with a slope of about 1e-8
    and a curvature of about 1e-14. An undamped step along it would be huge. We add the constant
    that ``Cholesky`` uses too, though there it is a fraction of the Hessian's diagonal.
    """
    if J.coordinates is None or J.coordinates.noise.max() < COARSE_ROUNDING:
        return J
    if J.data.n_rows <= J.shape[1]:  # too few rows to tell rounding from signal, so we fit both
        return J
    damping = preconditioners.DAMPING * (J.coordinates.noise >= COARSE_ROUNDING)
    return replace(J, penalty=replace(J.penalty, l2=J.penalty.l2 + damping))
