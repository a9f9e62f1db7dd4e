"""L-BFGS from a rough inverse of the Hessian, for data that is too large to copy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point
from ..objective.hessian import hessian_diagonal, hessian_work, independent_parts
from ..optimizers.base import Iterate, Steps
from ..optimizers.lbfgs import LBFGS, Preconditioner
from ..optimizers.line_search import backtrack, promised_fall
from .head_start import head_start
from .inverses import sampled

#: The multiply-adds up to which the Hessian itself is used.
EXACT = 2e7
#: A sampled block is factored if its order cubed is at most so much, or so much an entry of X.
FACTORED, PER_ENTRY = 1e8, 2000
#: The most numbers in all the blocks, and the range of the rows in the sample, for each column.
KEPT, PER_COLUMN = 5e7, (5, 200)


class PreconditionedLBFGS(LBFGS):
    def first_guess(self, J: Objective, theta: Array) -> Point:
        return head_start(J, theta, self)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        far_out = point.cost > 10 * J.null_cost
        return super().iterate(J, leave_saturation(J, point) if far_out else point, steps)

    def renewal(self, J: Objective, point: Point, iteration: int) -> Preconditioner | None:
        """The curvature changes fast at first and then settles, so renewals are spaced wider."""
        early = iteration in (3, 7) and point.cost < 0.98 * self.cost_then
        due = early or iteration in (15, 40) or iteration % 100 == 0
        if iteration and (J.is_least_squares or not due):
            return None
        self.cost_then: float = point.cost
        caution = 0.3 if iteration < 7 else 0.01
        model = J if J.curves_everywhere else replace(J, loss=J.loss.cautious(caution))
        return preconditioner(model, point, iteration)


def leave_saturation(J: Objective, point: Point) -> Point:
    """Far out, a classifier has no curvature to steer by. The way back is towards 0."""
    if J.is_least_squares or promised_fall(J, point, -point.theta) <= 1e-3 * point.cost:
        return point
    return backtrack(J, point, -point.theta) or point


def preconditioner(J: Objective, point: Point, iteration: int) -> Preconditioner:
    everything, (K, P), N = np.ones(J.shape, bool), J.shape, J.data.n_rows
    if hessian_work(J, everything) <= EXACT:
        return _exact(J, point, everything)
    if max(FACTORED, PER_ENTRY * J.data.n_stored) >= P**3 and K * max(K, P**2) <= KEPT:
        late = iteration > 2 or point.cost < 0.9 * J.null_cost  # the curvature has begun to settle
        n_rows = min(N // (8 * K) if late else N // 64, PER_COLUMN[1] * P)
        if inverse := sampled(J, point, max(n_rows, PER_COLUMN[0] * P)):
            return inverse
    diagonal = hessian_diagonal(J, point)
    if len(J.idle):  # one scale for all classes keeps each column's weights summing to 0
        diagonal = diagonal.mean(axis=0)
    return lambda g: g / diagonal


def _exact(J: Objective, point: Point, everything: Array) -> Preconditioner:
    factors = [(part, H.factor) for part, H in independent_parts(J, point, everything)]
    noise = J.weak_noise(point)
    return lambda g: np.concatenate([f.solve(g[part], noise) for part, f in factors]).reshape(
        g.shape
    )
