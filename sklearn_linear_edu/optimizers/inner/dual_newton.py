"""The proximal Newton step under an elastic net, from a system with one unknown for each row.

An L2 term lets far more weights be non-zero than there are rows, as in a ridge with
``positive=True`` on wide data. The Hessian of those weights is then large, and has only the L2
term's curvature in most directions, which makes sweeps very slow. So we solve the model's dual
problem instead, by a semismooth Newton method (Li, Sun and Toh, 2018).

A is X with a column of ones, and l2 holds each weight's L2 strength. At the present weights w0, g
is the gradient of the loss and the L2 term, and h holds the rows' weighted curvatures. prox(v, t)
moves v towards 0 by t times its L1 strength, and keeps it at least 0 under ``positive``.

The unknown c is the change in the rows' weighted derivatives. For a given c, the best weights have
a formula:

    w(c) = prox(w0 - (g + A'c) / l2, 1 / l2)

The model predicts that those weights change the derivatives by h A (w(c) - w0). At its minimum,
that change is c itself, and so

    F(c) = A (w(c) - w0) - c / h = 0

F is the gradient of the concave dual function. It is linear while no weight joins, leaves or
changes sign. With S for the columns whose weights are not 0, Newton's step d solves

    (A_S diag(1 / l2) A_S' + diag(1 / h)) d = F(c)
"""

import numpy as np

from ..._typing import Array
from ...data.matrix import Matrix
from ...objective.cost import Objective
from ...objective.regularizer import Regularizer
from ...objective.timings import Timings
from ..interior.newton_system import NewtonSystem
from ..line_search import zero_of_slope
from .base import QuadraticModel

#: The least L2 strength in the dual, as a fraction of the one that ``_floored_l2`` describes. It
#: shortens a step by about this fraction, which is too little to matter.
DAMPING = 1e-6
#: A step counts as found if its model's duality gap is below this fraction of the model's decrease.
GAP_OF_DECREASE = 0.01
#: It also counts as found if that gap is below this fraction of J, which is about its rounding.
GAP_OF_COST = 1e-14
#: The usual and the most steps on the dual of one model.
USUAL_STEPS, MOST_STEPS = 4, 50
#: The dual is solved only with more weights in use than this for each row. A fit that ends with
#: about one for each row often has a few more on its way, and is faster by coordinate descent.
WEIGHTS_PER_ROW = 1.5


class DualNewton:
    """Decides for each model of a fit whether to solve its dual, and if so solves it."""

    def __init__(self) -> None:
        #: Whether it has solved a model. The next one then starts near its solution, and usually
        #: takes only a step or two.
        self.has_succeeded = False
        #: Whether it has ever failed. It would then do so again, so it is not retried.
        self.has_failed = False

    def step_if_faster(self, model: QuadraticModel, seconds: float) -> Array | None:
        """Return the step to the model's minimum, or None to leave it to another method.

        ``seconds`` is the estimated time of that other method.
        """
        (J, point), t = model, Timings(model.J)
        if self.has_failed or t.coupled or not _has_l2_throughout(J.penalty):
            return None
        n_in_use = int(np.count_nonzero(point.theta, axis=1).max())
        step_seconds = t.K * (t.row_gram * n_in_use / t.P + t.factor(t.N))
        is_faster = self.has_succeeded or USUAL_STEPS * step_seconds < seconds
        if not (n_in_use > WEIGHTS_PER_ROW * t.N and is_faster and J.data.in_memory):
            return None
        step = step_by_dual(model)
        self.has_succeeded, self.has_failed = step is not None, step is None
        return step


def _has_l2_throughout(penalty: Regularizer) -> bool:
    """Whether it is an elastic net or a ridge, in which every penalised weight has an L2 term."""
    is_elastic_net = penalty.l1 is not None and penalty.has_l2_on_nonsmooth
    return is_elastic_net and bool(penalty.l2[~penalty.unpenalized].all())


def step_by_dual(model: QuadraticModel) -> Array | None:
    """Solve each output's dual. Return None if that fails for any of them."""
    J, point = model
    curvatures, step = J.rows.weight * J.row_hessians(point).diagonal.T, np.zeros(J.shape)
    for k, h in enumerate(curvatures):
        dual = _Dual(J, point.theta[k], point.gradient[k], h)
        c, w = dual.solve()
        decrease, gap = dual.decrease_and_gap(c, w)
        if not gap <= max(GAP_OF_DECREASE * decrease, GAP_OF_COST * point.cost):
            return None  # the steps ran out, or rounding spoiled them
        step[k] = w - point.theta[k]
    return step


def _floored_l2(l2: Array, n_rows: int) -> Array:
    """Raise the L2 strengths that are 0 or tiny, since w(c) divides its rounding errors by them.

    The added term is centred on w0, so it damps the step and leaves J's minimum where it is. The
    loss can determine only N weights, and the L2 term determines the others. So the floor must be
    small beside the strengths of all but the N most weakly penalised weights.
    """
    strengths = np.sort(l2[l2 > 0])
    return np.maximum(l2, DAMPING * strengths[min(n_rows, len(strengths) - 1)])


class _Dual:
    """The dual of one output's model."""

    def __init__(self, J: Objective, w0: Array, g: Array, h: Array) -> None:
        self.A: Matrix = J.rows.X
        self.penalty, self.w0, self.g = J.penalty, w0, g
        self.h = np.maximum(h, 1e-14 * h.max() + 1e-290)
        self.l2 = _floored_l2(J.penalty.l2, len(h))
        self.prox = J.penalty.prox_at(1 / self.l2)

    def solve(self) -> tuple[Array, Array]:
        """Return c and w(c) at the dual's maximum, or as near to it as the steps came."""
        # We start from the c that would be exact if no weight joined, left or changed sign.
        columns, system = self._system(self.w0)
        slope = self.penalty.smallest_subgradient(self.w0, self.g)
        c = system.solve(-slope[columns], np.zeros(len(self.h)))[1]
        gradient = self.g + self._transposed_times(c)
        w, signs = self._weights(gradient), self._signs(self.w0)
        for _ in range(MOST_STEPS):
            F = self.A.times((w - self.w0)[None])[:, 0] - c / self.h
            if not np.array_equal(self._signs(w), signs):
                (columns, system), signs = self._system(w), self._signs(w)
            d = system.solve(np.zeros(len(columns)), -F)[1]
            change = self._transposed_times(d)
            after_full_step = self._weights(gradient + change)
            if np.array_equal(self._signs(after_full_step), signs):
                return c + d, after_full_step  # F is linear along the whole step, so it ends at 0
            if not (length := self._length(c, gradient, d, change, rise=float(F @ d))):
                break  # rounding hides any further rise of the dual
            c, gradient = c + length * d, gradient + length * change
            w = self._weights(gradient)
        return c, w

    def decrease_and_gap(self, c: Array, w: Array) -> tuple[float, float]:
        """Return how far w lowers the model, and the model's duality gap, which is h'F(c)^2 / 2."""
        move = w - self.w0
        change = self.A.times(move[None])[:, 0]
        smooth = self.g @ move + (self.h @ change**2 + self.l2 @ move**2) / 2
        decrease = -smooth - self.penalty.nonsmooth_change(self.w0, move)
        return float(decrease), float(self.h @ (change - c / self.h) ** 2 / 2)

    def _weights(self, gradient: Array) -> Array:
        """Return w(c), given g + A'c."""
        return self.prox(self.w0 - gradient / self.l2)

    def _signs(self, w: Array) -> Array:
        return np.sign(w) * self.penalty.nonsmooth

    def _transposed_times(self, c: Array) -> Array:
        return self.A.transposed_times(c[:, None])[0]

    def _system(self, w: Array) -> tuple[Array, NewtonSystem]:
        """Return the columns S for these weights, and the factored system of Newton's step."""
        columns = np.flatnonzero(self.penalty.movable(w))
        return columns, NewtonSystem(self.A.take_columns(columns), self.h, self.l2[columns])

    def _length(self, c: Array, gradient: Array, d: Array, change: Array, rise: float) -> float:
        """Search along d for the dual's maximum. ``change`` is A'd, and ``rise`` is F(c)'d."""

        def minus_slope(length: float) -> float:
            move = self._weights(gradient + length * change) - self.w0
            return float((c + length * d) @ (d / self.h) - change @ move)

        return zero_of_slope(minus_slope, rise, longest=1.0)
