"""Newton's step from a Cholesky factorisation of the Hessian."""

import numpy as np

from ..._typing import Array
from ...data.matrix import MOST_COPIED_ENTRIES
from ...objective.cost import Objective
from ...objective.timings import Timings
from .base import Accuracy, InnerSolver, QuadraticModel, Step
from .exact import exact_step
from .kept_hessian import KeptHessian
from .preconditioners import cholesky_factors, solve_each


class Cholesky(InnerSolver):
    """Solve H d = -g by forming H and factoring it as L L'. For a smooth penalty and few weights.

    An inexact step uses a Hessian in float32, which takes half the time, and may reuse an old one.
    """

    forms_hessian = True

    def __init__(self) -> None:
        self.hessian = KeptHessian()
        self.factors: list[Array] = []
        #: The L2 strengths that the factors include.
        self.l2: Array | None = None

    @staticmethod
    def estimated_seconds(J: Objective, t: Timings) -> float:
        return t.hessian(t.K * t.P) if J.penalty.smooth and float32_suffices(J, t) else np.inf

    def minimize(self, model: QuadraticModel, accuracy: Accuracy) -> Step:
        J, point = model
        if accuracy.is_exact:
            return Step(exact_step(J, point))
        error = self.hessian.update(model, accuracy)
        if self.hessian.is_fresh or self.l2 is not J.penalty.l2:
            self.l2 = J.penalty.l2
            l2 = np.tile(self.l2, J.blocks.shape[1])
            self.factors = cholesky_factors(H + np.diag(l2) for H in self.hessian.blocks)
        if not self.factors:  # rounding has made H indefinite
            return Step(exact_step(J, point))
        # H d = -g
        step = -solve_each(self.factors, point.gradient.reshape(len(J.blocks), -1))
        step = without_null_part(J, step.reshape(J.shape))
        return Step(step, error, curvatures=self.hessian.curvatures)


def float32_suffices(J: Objective, t: Timings) -> bool:
    """Whether X is dense and may be copied, and a Hessian in float32 shows all of J's curvature.

    With fewer rows than columns, some directions have only the penalty's curvature. If that is
    weak, it is lost in float32's rounding.
    """
    if t.sparse or t.stored > MOST_COPIED_ENTRIES:
        return False
    return t.N >= t.P or not J.survey.weakly_penalized.any()


def without_null_part(J: Objective, step: Array) -> Array:
    """Remove what the loss ignores, such as a constant added to all of a softmax's classes."""
    for direction in J.null_directions:
        step -= np.multiply(direction[:, None], direction @ step, out=np.empty_like(step))
    return step
