"""Newton's step from a system with one unknown for each row, for fewer rows than columns.

Under an L2 penalty, the minimum of the quadratic model is a combination of the rows:
w = a X / l2, with one coefficient a_n for each row (the representer theorem). With the N x N matrix
G = X X' / l2, the scores there are a G + b, where b is the intercept.

Let r and h be the rows' weighted derivatives and curvatures, and let U be the change in their
scores. The model is least where a + r + h U = 0. From a guess at a, with the residual e in that
equation, the changes da and db solve

    da (G + 1 / h) + db = -e / h

The intercept adds the constraint that each output's a sums to 0, and a softmax that each row's
does. Conjugate gradients stay within those constraints by a projection (Gould, Hribar and Nocedal,
2001), whose Lagrange multiplier is db. Each K x N array here has a column for each row of X.
"""

import numpy as np

from ..._typing import Array
from ...kernels.choice import kernel_or
from ...linalg.projected_cg import Constraints, projected_cg
from ...objective.cost import Objective
from ...objective.timings import PRODUCTS_IF_PENALIZED, Timings
from .base import Accuracy, InnerSolver, QuadraticModel, Step
from .conjugate_gradients import USUAL_PRODUCTS, ConjugateGradients

#: The most solves for one step. Each is ten times as accurate as the one before.
MOST_CORRECTIONS = 5
#: The most products with G in one solve. Beyond this many, another method is faster.
MOST_PRODUCTS = 100
#: The relative error of a step, if the loss is not strictly convex. Under the squared hinge loss,
#: most rows of wide data end just inside the margin. A rougher step would push many outside, where
#: they have no curvature, and the following steps would have to find them again a few at a time.
FINE_ERROR = 1e-6


class RowSpace(InnerSolver):
    """For dense, wide X, where all features have the same L2 penalty."""

    def __init__(self) -> None:
        #: G, the coefficients a at the minimum of the last model, and the L2 strengths of both.
        self.G: Array = np.empty(0)
        self.a: Array = np.empty(0)
        self.l2: Array = np.empty(0)
        #: It takes over for good once the N x N system has proved too slow to solve.
        self.fallback: ConjugateGradients | None = None

    @staticmethod
    def estimated_seconds(J: Objective, t: Timings) -> float:
        if t.sparse or t.N >= t.P or J.is_least_squares or J.has_unpenalized_features:
            return np.inf
        if not J.penalty.smooth or np.ptp(J.penalty.l2[: len(J.moments.mean)]):
            return np.inf
        # Nearly all of the time goes into G, which all the steps of a fit share.
        return t.row_gram * USUAL_PRODUCTS / PRODUCTS_IF_PENALIZED

    def minimize(self, model: QuadraticModel, accuracy: Accuracy) -> Step:
        errors = [accuracy.error] if model.J.strictly_convex else [FINE_ERROR, accuracy.error]
        for error in () if self.fallback else errors:
            if step := self._step(model, error):
                return step
        self.fallback = self.fallback or ConjugateGradients()
        return self.fallback.minimize(model, accuracy)

    def _step(self, model: QuadraticModel, error: float) -> Step | None:
        (J, point), rows = model, model.J.rows
        inverse_l2 = self._prepare(J)
        H, b = J.row_hessians(point), point.theta[:, -1:] * J.intercept
        r = (J.row_derivatives(point) * rows.weight[:, None]).T
        U = (rows.plus_offset((self.a @ self.G + b).T) - point.scores).T
        # Under softmax, h stands for the weighted probabilities.
        h = (H.diagonal if H.coupling is None else H.coupling).T * rows.weight
        for _ in range(MOST_CORRECTIONS):
            e = self.a + r + (H.times(U.T) * rows.weight[:, None]).T
            if not (solved := _solve(self.G, h, e, H.coupling is not None, J.intercept, error)):
                return None
            da, db, dU = solved
            self.a, b, U = self.a + da, b + db, U + dU
            # The error is a fraction of the correction dU. If the guess was poor, as after a warm
            # start, that can be more than the step U itself, and we correct the guess again.
            if np.vdot(h * dU, dU) <= 2 * np.vdot(h * U, U):
                break
            error /= 10
        theta = rows.X.transposed_times(self.a.T) * inverse_l2
        theta[:, -1:] += b
        # The scores of a row of weight 0 stay at 0, so that no loss can overflow on it.
        return Step(theta - point.theta, error, (U * (rows.weight > 0)).T)

    def _prepare(self, J: Objective) -> Array:
        """Form G, or rescale it for the next point of a path. Returns 1 / l2."""
        l2 = J.penalty.l2
        inverse_l2 = np.append(1 / l2[: len(J.moments.mean)], [0.0] * J.intercept)
        if not len(self.G):
            self.G, self.a = J.rows.X.row_gram(inverse_l2), np.zeros(J.rows.y.T.shape)
        elif self.l2 is not l2:
            ratio = self.l2[0] / l2[0]
            self.G, self.a = self.G * ratio, self.a / ratio
        self.l2 = l2
        return inverse_l2


def _solve(
    G: Array, h: Array, e: Array, coupled: bool, intercept: bool, error: float
) -> tuple[Array, Array, Array] | None:
    """Return da, db and the change in the scores, or None if conjugate gradients take too long."""
    lengths, e = G.diagonal(), np.ascontiguousarray(e)
    # A saturated row has h = 0. It gets a curvature that is too small to change the step.
    h = np.maximum(h, 1e-6 / (lengths.max() + 1 / (h.max() + 1e-290)), order="C")
    m = h / (1 + h * lengths)  # the inverse of the system's diagonal, as a preconditioner
    constraints = Constraints.of(m, coupled, intercept)
    return kernel_or(projected_cg)(np.ascontiguousarray(G), h, e, constraints, error, MOST_PRODUCTS)
