"""The matrix that a group lasso adds to the diagonal one in an interior-point step."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..._typing import Array
from ...data.matrix import Matrix


class RankOneBlocks(NamedTuple):
    """A matrix U with the block u_g u_g' for the columns of each group g, and zeros elsewhere.

    It is kept as one vector u, because on wide data the matrix would be far larger than X.
    """

    u: Array
    #: Each column's group, numbered from 0.
    group: Array

    def _sums(self, values: Array) -> Array:
        """Return each column's sum of the values over its group."""
        return np.bincount(self.group, values)[self.group]

    def times(self, x: Array) -> Array:
        return self.u * self._sums(self.u * x)

    def to_array(self) -> Array:
        return np.outer(self.u, self.u) * np.equal.outer(self.group, self.group)

    def root(self) -> sp.csr_array:
        """Return the B with B'B = U, whose row g holds u_g in the columns of group g."""
        return sp.csr_array((self.u, (self.group, np.arange(len(self.u)))))

    def between(self, A: Matrix) -> Array:
        """Return A U A'. It is Z Z', where Z = A B' has the column A_g u_g for each group."""
        B = self.root()
        Z = np.vstack([block @ B.T for _, block in A.blocks()])
        return Z @ Z.T

    def for_inverse(self, d: Array) -> RankOneBlocks:
        """Return the V for which diag(d) - V is the inverse of diag(1 / d) + U.

        This is the formula of Sherman and Morrison, for each group.
        """
        return self._replace(u=self.u * d / np.sqrt(1 + self._sums(self.u**2 * d)))
