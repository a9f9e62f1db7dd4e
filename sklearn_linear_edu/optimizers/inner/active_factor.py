"""The active-set method of ``active_set.py``, with a Cholesky factor that is updated in place.

With k active weights, one that joins or leaves costs O(k^2) instead of a new O(k^3) factorisation
(Golub and Van Loan, Matrix Computations). A dependent column needs no special case. It gets a tiny
curvature, so the step runs along the flat direction until some weight reaches 0.
"""

import numpy as np

from ..._typing import Array
from ...compiled.policy import call
from ...data.growing_gram import GrowingGram
from ...kernels.active_set import LEAST_PIVOT, follow_path
from ...linalg.factor import cholesky, principal
from ...objective.regularizer import Regularizer

#: With at least this many non-zero weights, the first factor is computed at once by LAPACK.
MANY = 200
# A path of one point, at the penalty's own strength.
_SINGLE_POINT = np.ones(1)


class ActiveFactor:
    """A factor R such that R'R is the Hessian over the active weights, ``order[:size]``.

    It stays valid when H gains more columns.
    """

    def __init__(self) -> None:
        self.R, self.order, self.size = np.empty((0, 0)), np.empty(0, np.int64), 0

    def minimize(self, H: Array, g: Array, w: Array, penalty: Regularizer, noise: float) -> None:
        """Move w in place to the minimum of the quadratic model plus the penalty.

        The model has the Hessian H, without the L2 term, and the gradient g, which is updated too.
        """
        self._run(H, g, w, penalty, _SINGLE_POINT, noise)

    def follow(
        self, H: Array, g: Array, w: Array, penalty: Regularizer, multiples: Array, noise: float
    ) -> Array:
        """Return the minimum at each of these decreasing multiples of the penalty, one to a row."""
        # Discard the factor if there is an L2 term, since that changes with the multiple.
        self.size *= not penalty.l2[penalty.nonsmooth].any()
        return self._run(H, g, w, penalty, np.ascontiguousarray(multiples), noise)

    def _run(
        self, H: Array, g: Array, w: Array, penalty: Regularizer, multiples: Array, noise: float
    ) -> Array:
        """Make room in the factor for all the weights, and run the kernel along the multiples."""
        if len(w) > len(self.R):
            k, R, order = self.size, self.R, self.order
            self.R, self.order = np.empty((len(H), len(H))), np.empty(len(H), np.int64)
            self.R[:k, :k], self.order[:k] = R[:k, :k], order[:k]
        if not self.size and np.count_nonzero(w) >= MANY:
            self._begin(H, np.flatnonzero(w), multiples[0] * penalty.l2)
        terms, factor = penalty.terms, (self.R, self.order)
        path = multiples, np.empty((len(multiples), len(w)))
        seconds = (1e-4 * len(w) + 4e-6 * len(w) ** 2) * (1 + len(multiples) // 5)
        self.size = call(
            follow_path, H, g, w, terms, factor, self.size, noise, path, seconds=seconds
        )
        return path[1]

    def _begin(self, H: Array, used: Array, l2: Array) -> None:
        """Factor these weights' block at once, which is much faster than letting each join."""
        block, k = principal(H, used), len(used)
        block.flat[:: k + 1] = (block.diagonal() + l2[used]) * (1 + LEAST_PIVOT)
        if (lower := cholesky(block)) is not None:
            self.R[:k, :k], self.order[:k], self.size = lower.T, used, k


def factor_of(gram: GrowingGram) -> ActiveFactor:
    """The factor that is kept with this Gram matrix, so that later steps and fits can update it."""
    gram.factor = gram.factor or ActiveFactor()
    return gram.factor
