"""The primal active-set method, with a Cholesky factor that is updated in place.

It minimises a quadratic model plus an L1 penalty or sign constraints. With the signs of the weights
fixed, |w_j| is linear, so one Newton step minimises the model. The method alternates such steps
with changes to the active set, which holds the weights that may be non-zero (Nocedal and Wright,
"Numerical Optimization", 2006, section 16.5).

With k active weights, one that joins or leaves costs O(k^2) instead of a new O(k^3) factorisation
(Golub and Van Loan, "Matrix Computations"). A dependent column needs no special case. It gets a
tiny curvature, so the step runs along the flat direction until some weight reaches 0.

In this file, the top left corner of H is the loss's Hessian, and g is the gradient of the loss and
the L2 term at the weights w. Both g and w are updated in place.
"""

import numpy as np
from scipy.linalg import blas, qr_delete

from ..._typing import Array
from ...data.growing_gram import GrowingGram
from ...kernels.choice import kernel_or
from ...linalg.factor import cholesky, cholesky_solve, principal
from ...objective.regularizer import Regularizer

#: With at least this many non-zero weights, the first factor is computed at once by LAPACK.
MANY = 200


class ActiveFactor:
    """An upper triangular R such that R'R = H + diag(l2) over the weights ``order[:size]``.

    It stays valid when H gains more columns.
    """

    #: A column that depends on the active ones would make R singular. So its squared pivot is kept
    #: above this fraction of its own curvature.
    LEAST_PIVOT = 1e-11
    #: Along a path, the factor is rebuilt once the L2 term has fallen to the fraction STALE of its
    #: value in the factor. With at most SMALL active weights, a new factor is cheap, so it is
    #: rebuilt whenever that term falls.
    STALE, SMALL = 0.8, 50
    #: The method stops after this many rounds in a row that add no weight or barely move. Such
    #: rounds only remove rounding errors.
    MOST_STALLED_ROUNDS = 4

    def __init__(self) -> None:
        self.R, self.order, self.size = np.empty((0, 0)), np.empty(0, np.intp), 0

    @property
    def active(self) -> Array:
        return self.order[: self.size]

    def minimize(self, H: Array, g: Array, w: Array, penalty: Regularizer, noise: float) -> None:
        """Move w to the minimum of the model. Slopes up to ``noise`` count as rounding errors."""
        self.follow(H, g, w, penalty, np.ones(1), noise)

    def follow(
        self, H: Array, g: Array, w: Array, penalty: Regularizer, multiples: Array, noise: float
    ) -> Array:
        """Return the minimum at each of these decreasing multiples of the penalty, one to a row."""
        if len(w) > len(self.R):  # make room for all the weights
            k, R, order = self.size, self.R, self.order
            self.R, self.order = np.empty((len(H), len(H))), np.empty(len(H), np.intp)
            self.R[:k, :k], self.order[:k] = R[:k, :k], order[:k]
        if penalty.has_l2_on_nonsmooth:  # an earlier call's factor has another strength in it
            self.size = 0
        if not self.size and np.count_nonzero(w) >= MANY:
            self._begin(H, np.flatnonzero(w), multiples[0] * penalty.l2)
        H, multiples = np.ascontiguousarray(H), np.ascontiguousarray(multiples)
        return kernel_or(follow_path, penalty.penalty)(self, H, g, w, penalty, multiples, noise)

    def _begin(self, H: Array, used: Array, l2: Array) -> None:
        """Factor these weights' block at once, which is much faster than letting each join."""
        block, k = principal(H, used), len(used)
        block.flat[:: k + 1] = (block.diagonal() + l2[used]) * (1 + self.LEAST_PIVOT)
        if (lower := cholesky(block)) is not None:
            self.R[:k, :k], self.order[:k], self.size = lower.T, used, k

    def add(self, H: Array, j: int, l2: float) -> None:
        """Make weight j active."""
        # The new column of R is the z with R'z = H[active, j], above sqrt(H_jj + l2 - z'z).
        k, own = self.size, H[j, j] + l2
        z = blas.dtrsv(self.R[:k, :k].T, H[j, self.active], lower=1) if k else np.empty(0)
        self.R[:k, k] = z
        self.R[k, k] = np.sqrt(max(own - z @ z, self.LEAST_PIVOT * own + 1e-290))
        self.order[k], self.size = j, k + 1

    def remove(self, i: int) -> None:
        """Remove the i-th active weight. Givens rotations make R triangular again."""
        k = self.size
        if i < k - 1:
            R = np.triu(self.R[:k, :k])
            self.R[:k, : k - 1] = qr_delete(np.eye(k), R, i, which="col", check_finite=False)[1]
        self.order[i : k - 1], self.size = self.order[i + 1 : k], k - 1

    def solve(self, b: Array) -> Array:
        """Return (R'R)^-1 b."""
        return cholesky_solve(self.R[: self.size, : self.size].T, b)


def factor_of(gram: GrowingGram) -> ActiveFactor:
    """The factor that is kept with this Gram matrix, so that later steps and fits can update it."""
    gram.factor = gram.factor or ActiveFactor()
    return gram.factor


def follow_path(
    factor: ActiveFactor,
    H: Array,
    g: Array,
    w: Array,
    penalty: Regularizer,
    multiples: Array,
    noise: float,
) -> Array:
    """Minimise the model for each multiple of the penalty in turn, and return the weights of each.

    The factor is reused from one to the next. It then has a little too much L2, which only makes
    the steps a little short. It is rebuilt once the multiple has fallen well below ``made_at``, the
    one that it was built for.
    """
    found, made_at, now = np.empty((len(multiples), len(w))), multiples[0], penalty
    for i, multiple in enumerate(multiples):
        before, now = now, penalty.times(multiple)
        g += (now.l2 - before.l2) * w
        stale = factor.STALE if factor.size > factor.SMALL else 1.0
        if penalty.has_l2_on_nonsmooth and multiple < stale * made_at:
            factor.size, made_at = 0, multiple
        _minimize(factor, H[: len(w), : len(w)], g, w, now, noise)
        found[i] = w
    return found


def _minimize(
    factor: ActiveFactor, H: Array, g: Array, w: Array, penalty: Regularizer, noise: float
) -> None:
    """Alternate between the minimum for the present signs, and adding zeros to the active set."""
    l1, l2, sign = penalty.strength, penalty.l2, np.sign(w) * penalty.nonsmooth
    in_use = penalty.movable(w)
    for i in np.flatnonzero(~in_use[factor.active])[::-1].tolist():
        factor.remove(i)
    joining = np.setdiff1d(np.flatnonzero(in_use), factor.active)
    # ``room`` is the most weights that may join in one round.
    room, n_stalled, total_moved = 1 + factor.size // 16, 0, 0.0
    for _ in range(100 + 10 * len(w)):
        for j in np.sort(joining).tolist():
            factor.add(H, j, l2[j])
        before, joined = w.copy(), factor.size
        _step_within_signs(factor, w, sign, (g + l1 * sign)[factor.active])
        g += H @ (w - before) + l2 * (w - before)
        # If most of the new weights stayed active, add twice as many next time, and otherwise half.
        room = min(2 * room if 2 * (joined - factor.size) < room else max(room // 2, 1), len(w) + 1)

        # A zero is optimal if |g_j| <= l1_j. Those that violate this most join, each with the sign
        # opposite to its gradient, because moving that way lowers the model.
        excess = np.where(penalty.positive, -g, np.abs(g)) - l1 * (1 + 1e-10) - noise
        excess[factor.active] = 0.0
        worst = np.argsort(-excess, kind="stable")[:room]
        joining = worst[excess[worst] > 0]
        sign[joining] = -np.sign(g[joining])

        slope_left = (np.abs(g + l1 * sign) - 1e-10 * l1)[factor.active].max(initial=0.0)
        moved = H.diagonal() @ (w - before) ** 2
        total_moved += moved
        n_stalled = 0 if len(joining) and moved > 1e-24 * total_moved else n_stalled + 1
        if n_stalled == factor.MOST_STALLED_ROUNDS or (not len(joining) and slope_left <= noise):
            return


def _step_within_signs(factor: ActiveFactor, w: Array, sign: Array, slope: Array) -> None:
    """Go to the minimum for the present signs. ``slope`` is the model's along the active weights.

    If a weight would change sign during Newton's step, we stop where it reaches 0, remove it from
    the active set, and solve again.
    """
    while factor.size:
        active, step = factor.active, factor.solve(-slope)
        to_zero = np.full(len(step), np.inf)
        np.divide(np.abs(w[active]), np.abs(step), out=to_zero, where=step * sign[active] < 0)
        length = min(to_zero.min(), 1.0)
        w[active] += length * step
        if not to_zero.min() <= 1:
            return
        leaving = int(np.flatnonzero(to_zero == length)[-1])
        w[active[leaving]] = 0.0
        slope = np.delete((1 - length) * slope, leaving)
        factor.remove(leaving)
