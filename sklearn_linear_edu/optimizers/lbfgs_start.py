"""The initial inverse Hessian H0 of L-BFGS (Nocedal and Wright, 2006, section 7.2)."""

from dataclasses import replace

import numpy as np

from .._typing import Array
from ..linalg.conjugate_gradients import Preconditioner
from ..objective.cost import Objective
from ..objective.hessian import hessian_work, independent_parts
from ..objective.point import Point
from ..objective.products import hessian_diagonal
from ..objective.rounding import null_direction_noise
from .inner.preconditioners import sampled

#: The multiply-adds up to which the Hessian itself is used.
MAX_EXACT_WORK = 2e7
#: A sampled P x P block of the Hessian is factored if P^3 is at most this ...
MAX_FACTOR_WORK = 1e8
#: ... or at most this much for each stored entry of X.
MAX_WORK_PER_ENTRY = 2000
#: The most numbers to store in all the blocks together.
MAX_STORED = 5e7
#: The fewest and the most rows to sample, for each column.
ROWS_PER_COLUMN = (5, 200)


class InitialInverseHessian:
    """Gives L-BFGS an approximate inverse Hessian to start from, and a new one now and then."""

    def __init__(self, J: Objective) -> None:
        self.J, self.cost_then = J, np.inf

    def renewed(self, point: Point, iteration: int) -> Preconditioner | None:
        """Return a new H0 if one is due, or else None.

        The curvature changes fastest at the start, so the intervals grow. Under least squares it is
        constant, and the first H0 is kept.
        """
        J = self.J
        early = iteration in (3, 7) and point.cost < 0.98 * self.cost_then
        due = early or iteration in (15, 40) or iteration % 100 == 0
        if iteration and (J.is_least_squares or not due):
            return None
        self.cost_then = point.cost
        if not J.strictly_convex:
            J = replace(J, loss=J.loss.with_curvature_floor(0.3 if iteration < 7 else 0.01))
        return preconditioner(J, point, iteration)


def preconditioner(J: Objective, point: Point, iteration: int) -> Preconditioner:
    """Return the best affordable inverse: of H, of H on a sample of rows, or of its diagonal."""
    everything, (K, P), N = np.ones(J.shape, bool), J.shape, J.data.n_rows
    if hessian_work(J, everything) <= MAX_EXACT_WORK:
        return _exact(J, point, everything)
    if (
        max(MAX_FACTOR_WORK, MAX_WORK_PER_ENTRY * J.data.n_stored) >= P**3
        and K * max(K, P**2) <= MAX_STORED
    ):
        late = iteration > 2 or point.cost < 0.9 * J.null_cost  # the curvature has begun to settle
        n_rows = min(N // (8 * K) if late else N // 64, ROWS_PER_COLUMN[1] * P)
        if inverse := sampled(J, point, max(n_rows, ROWS_PER_COLUMN[0] * P)):
            return inverse
    diagonal = hessian_diagonal(J, point)
    if len(J.null_directions):  # one scale for all classes keeps each column's weights summing to 0
        diagonal = diagonal.mean(axis=0)
    return lambda g: g / diagonal


def _exact(J: Objective, point: Point, everything: Array) -> Preconditioner:
    """Return a function that multiplies by the exact inverse of the Hessian."""
    factors = [(part, H.factor) for part, H in independent_parts(J, point, everything)]
    noise = null_direction_noise(J, point)
    return lambda g: np.concatenate([f.solve(g[part], noise) for part, f in factors]).reshape(
        g.shape
    )
