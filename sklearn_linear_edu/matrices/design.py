"""The design matrix A = [(X - offset) * scale, 1], without a copy of X.

With the column of ones, the intercept is one more weight, and no optimizer treats it apart.
"""

from typing import Any

import numpy as np

from .._typing import Array
from .dense import Dense
from .matrix import BLOCK, Matrix, Storage
from .sparse import Sparse


class Design(Matrix):
    """X with its columns shifted and scaled, and a last column of ones if ``intercept``."""

    def __init__(
        self, X: Storage, intercept: bool, offset: Array | None = None, scale: Array | None = None
    ) -> None:
        self.X, self.intercept = X, bool(intercept)
        N, self.D = X.shape
        self.as_given = offset is None and scale is None
        self.offset = np.zeros(self.D) if offset is None else offset
        self.scale = np.ones(self.D) if scale is None else scale
        self.shape = (N, self.D + self.intercept)

    @property
    def n_stored(self) -> int:
        return self.X.n_stored + self.intercept * self.shape[0]

    def standardized(self, mean: Array, variance: Array, scale: Array) -> Matrix:
        """The design of (X - mean) * scale. If small and dense, it is simply written out."""
        X, offset = self.X.centered(mean, variance)
        A = Design(X, self.intercept, offset, scale)
        small = isinstance(X, Dense) and A.n_stored <= BLOCK
        return Dense(np.asfortranarray(A.to_array())) if small else A

    def unfold(self, theta: Array) -> tuple[Array, Array]:
        """The W and b for which A theta' = X W' + b."""
        W, b = theta[:, : self.D], theta[:, self.D :].sum(axis=1)
        if self.as_given:
            return W, b
        W = W * self.scale
        return W, b - np.einsum("kj,j", W, self.offset)

    def fold(self, product: Array, total: Array) -> Array:
        """R' A, from R' X and the sums of R's columns."""
        result = np.empty_like(product, shape=(len(product), self.shape[1]))
        if not self.as_given:
            product = (product - total[:, None] * self.offset) * self.scale
        result[:, : self.D] = product
        result[:, self.D :] = total[:, None]
        return result

    def times(self, W: Array) -> Array:
        W, b = self.unfold(W)
        if not W.any():  # where every fit starts: no need to read X
            return np.repeat(b[:, None], self.shape[0], axis=1).T
        Z = self.X.times(W)
        Z += b
        return Z

    def transposed_times(self, R: Array) -> Array:
        return self.fold(self.X.transposed_times(R), R.sum(axis=0))

    def squares_transposed_times(self, R: Array) -> Array:
        # (x - offset)^2 = x^2 - 2 offset x + offset^2
        total, sums = R.sum(axis=0)[:, None], self.X.transposed_times(R)
        squares = self.X.squares_transposed_times(R) - self.offset * (
            2 * sums - self.offset * total
        )
        return np.hstack([squares * self.scale**2, total])[:, : self.shape[1]]

    def gram(self, d: Array, rough: bool = False) -> Array:
        if rough and isinstance(self.X, Dense):
            return self._float32_gram(d)
        G = self.X.bordered_gram(d, np.ones((len(d), 1)))
        half = self.fold(G[:, :-1], G[:, -1])  # [X, 1]' diag(d) A
        return self.fold(half[:-1].T, half[-1])

    def _float32_gram(self, d: Array) -> Array:
        """Twice as fast. The columns are scaled first, so that float32 can hold them."""
        G, norm = np.zeros((self.shape[1], self.shape[1])), d.max() or 1.0
        for rows, block in self.blocks(min_rows=min(2048, 2 * self.D)):
            B = np.multiply(block, np.sqrt(d[rows] / norm)[:, None], dtype=np.float32)
            G += B.T @ B
        return norm * G

    def take_rows(self, rows: Array | slice) -> "Design":
        return Design(self.X.take_rows(rows), self.intercept, self.offset, self.scale)

    def take_columns(self, columns: Array) -> "Design":
        own = columns[columns < self.D]
        X = self.X.take_columns(own)
        return Design(X, len(own) < len(columns), self.offset[own], self.scale[own])

    def to_array(self) -> Array:
        A = np.empty(self.shape)
        features = A[:, : self.D]
        np.subtract(self.X.to_array(), self.offset, out=features)
        features *= self.scale
        A[:, self.D :] = 1.0
        return A

    def by_columns(self, dtype: Any) -> tuple[Any, Array]:
        if not isinstance(self.X, Sparse):
            return super().by_columns(dtype)
        left = np.append(self.offset * self.scale, np.zeros(int(self.intercept)))
        return self.X.scaled_columns(self.scale, self.intercept), left

    def squared_row_norms(self) -> Array:
        """|a_n|^2 for each row. For a design that is neither shifted nor scaled."""
        return self.X.squared_row_norms() + self.intercept
