"""The method of ``optimizers/active_set.py``, with one Cholesky factor that follows the active set.

A weight that joins or leaves costs O(k^2), not a new factorisation. A dependent column is no
special case: it gets a trace of curvature, so the step runs along the flat direction until some
weight reaches 0.
"""

import numpy as np

from ..._typing import Array
from ...compiled.policy import call
from ...data.growing_gram import GrowingGram
from ...kernels.active_set import TRACE, follow_path
from ...linalg.factor import cholesky, principal
from ...objective.regularizer import Regularizer

#: From so many non-zero weights on, a new factor is left to LAPACK.
MANY = 200
_AS_IT_IS = np.ones(1)


class ActiveFactor:
    """R'R is the Hessian over the weights ``order[:size]``. It stays valid as H gains columns."""

    def __init__(self) -> None:
        self.R, self.order, self.size = np.empty((0, 0)), np.empty(0, np.int64), 0

    def minimize(self, H: Array, g: Array, w: Array, penalty: Regularizer, noise: float) -> None:
        """Move w to the model's minimum, and update its slopes g. H is without the L2 term."""
        self._run(H, g, w, penalty, _AS_IT_IS, noise)

    def follow(
        self, H: Array, g: Array, w: Array, penalty: Regularizer, multiples: Array, noise: float
    ) -> Array:
        """The minimum at each of these falling multiples of the penalty, as a matrix's rows."""
        self.size *= not penalty.l2[penalty.nonsmooth].any()  # it was made with another L2 term
        return self._run(H, g, w, penalty, np.ascontiguousarray(multiples), noise)

    def _run(
        self, H: Array, g: Array, w: Array, penalty: Regularizer, multiples: Array, noise: float
    ) -> Array:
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
        block.flat[:: k + 1] = (block.diagonal() + l2[used]) * (1 + TRACE)
        if (lower := cholesky(block)) is not None:
            self.R[:k, :k], self.order[:k], self.size = lower.T, used, k


def factor_of(gram: GrowingGram) -> ActiveFactor:
    """The factor that is kept with this Gram matrix, so that later steps and fits can update it."""
    gram.factor = gram.factor or ActiveFactor()
    return gram.factor
