"""A Cholesky factor that follows the lasso's active set, which changes by a few columns a step."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas

from .._typing import Array
from ..linalg.factor import Factor, cholesky, cholesky_solve


class GrowingFactor(Factor):
    """Solves with the Gram matrix of some columns, at O(k^2) for each one that joins or leaves.

    A column that joins adds a row to the factor. One that leaves stays in it, with its weight
    pinned at 0 by a Lagrange multiplier, until so many have left that it pays to start afresh.
    """

    def __init__(self, n_columns: int) -> None:
        self.place = np.full(n_columns, -1)
        self.columns = np.empty(0, int)
        self.lower: Array = np.empty((0, 0))

    def focus(self, columns: Array, gram: Callable[[Array, Array], Array]) -> bool:
        """Make ``solve`` act on these columns. False if they are too near to dependent."""
        new = columns[self.place[columns] < 0]
        if len(new) > 40 or len(self.columns) + len(new) - len(columns) > 12:
            self.place[:], self.columns, self.lower, new = -1, new[:0], np.empty((0, 0)), columns
        if len(new):
            k, corner = len(self.columns), gram(new, new)
            rows = (
                np.array([blas.dtrsv(self.lower.T, v, trans=1) for v in gram(new, self.columns)])
                if k
                else np.empty((len(new), 0))
            )
            last = cholesky(corner - rows @ rows.T if k else corner)
            if last is None or (last.diagonal() ** 2 < 1e-8 * corner.diagonal()).any():
                return False
            lower = np.empty((k + len(new),) * 2)
            lower[:k, :k], lower[k:, :k], lower[k:, k:] = self.lower, rows, last
            self.place[new] = np.arange(k, len(lower))
            self.lower, self.columns = lower, np.append(self.columns, new)
        self.wanted, self.scale = self.place[columns], np.ones(len(columns))
        return True

    def solve(self, g: Array, noise: float = 0.0) -> Array:
        pinned = np.setdiff1d(np.arange(len(self.columns)), self.wanted, assume_unique=True)
        B = np.zeros((1 + len(pinned), len(self.columns)))
        B[0, self.wanted], B[1 + np.arange(len(pinned)), pinned] = g, 1.0
        x, *responses = (cholesky_solve(self.lower, b) for b in B)
        if len(pinned):
            x -= np.linalg.solve(np.array(responses)[:, pinned], x[pinned]) @ responses
        return x[self.wanted]
