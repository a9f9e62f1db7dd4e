"""The design matrix A = [(X - offset) * scale, 1], without a copy of X.

With the column of ones, the intercept is one more weight, so optimizers need no special case.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas

from .._typing import Array
from ..kernels.choice import kernel_or
from ..kernels.lines import Lines, SparseLines
from ..linalg.factor import threads_for
from .dense import Dense
from .matrix import BLOCK, MOST_COPIED_ENTRIES, Matrix, Storage
from .sparse import Sparse, scaled_sparse_rows

#: NumPy is slow along rows of up to this length, so such a matrix is stored by columns.
SHORT_ROW = 128
#: The most entries of a wide X to copy when we standardise it. That is fewer than of a tall one,
#: since "auto" makes few passes over wide X: it works on XX' or on a few of the columns.
MOST_WIDE_ENTRIES = BLOCK // 4


class Design(Matrix):
    """X with its columns shifted and scaled, and a last column of ones if ``intercept``."""

    #: The scaled columns of a sparse X, kept after the first call of ``by_columns``.
    _scaled_columns: SparseLines | None = None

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
        """Return the design matrix of (X - mean) * scale.

        A small dense one is formed explicitly, which makes later passes faster. The size limit is
        higher if each pass would otherwise have to convert X, for example from float32.
        """
        if isinstance(self.X, Dense):
            most_entries = BLOCK if self.shape[0] > self.D else MOST_WIDE_ENTRIES
            if self.n_stored <= (most_entries if self.X.plain else MOST_COPIED_ENTRIES // 2):
                return Dense(Design(self.X, self.intercept, mean, scale).to_new_array(np.float64))
        X, offset = self.X.centered(mean, variance)
        return Design(X, self.intercept, offset, scale)

    def to_raw_weights(self, theta: Array) -> tuple[Array, Array]:
        """Convert weights on A to the weights W and intercepts b with A theta' = X W' + b."""
        W, b = theta[:, : self.D], theta[:, self.D :].sum(axis=1)
        if self.as_given:
            return W, b
        W = W * self.scale
        return W, b - np.einsum("kj,j", W, self.offset)

    def fold(self, product: Array, total: Array) -> Array:
        """Return R'A, given ``product`` = R'X and ``total``, the sums of R's columns."""
        # R'A = [(R'X - total offset') * scale, total]
        result = np.empty_like(product, shape=(len(product), self.shape[1]))
        features = result[:, : self.D]
        if self.as_given:
            features[:] = product
        else:
            np.multiply(total[:, None], -self.offset, out=features)
            features += product
            features *= self.scale
        result[:, self.D :] = total[:, None]
        return result

    def times(self, W: Array) -> Array:
        W, b = self.to_raw_weights(W)
        if not W.any():  # a fit starts at W = 0, where there is no need to read X
            return np.repeat(b[:, None], self.shape[0], axis=1).T
        Z = self.X.times(W)
        Z += b
        return Z

    def transposed_times(self, R: Array) -> Array:
        return self.fold(self.X.transposed_times(R), R.sum(axis=0))

    def multiplier(self, W: Array) -> Callable[[Array | slice], Array]:
        if not isinstance(self.X, Sparse):
            return super().multiplier(W)
        with_ones, by_columns = self._with_ones, self._raw_weights_by_columns(W)
        return lambda rows: with_ones[rows] @ by_columns

    def combined_scores(self, S: Any, W: Array) -> Array:
        if not isinstance(self.X, Sparse):
            return super().combined_scores(S, W)
        return (S @ self._with_ones) @ self._raw_weights_by_columns(W)

    @property
    def _with_ones(self) -> Any:
        """A sparse X with a column of ones, so that one product adds the intercepts too."""
        assert isinstance(self.X, Sparse)
        return sp.hstack([self.X.array, sp.csr_array(np.ones((self.shape[0], 1)))], format="csr")

    def _raw_weights_by_columns(self, theta: Array) -> Array:
        """Return the weights for ``_with_ones``, transposed, which is the layout SciPy reads."""
        W, b = self.to_raw_weights(theta)
        return np.ascontiguousarray(np.vstack([W.T, b]))

    def squares_transposed_times(self, R: Array) -> Array:
        # (x - offset)^2 = x^2 - 2 offset x + offset^2
        total, sums = R.sum(axis=0)[:, None], self.X.transposed_times(R)
        squares = self.X.squares_transposed_times(R) - self.offset * (
            2 * sums - self.offset * total
        )
        return np.hstack([squares * self.scale**2, total])[:, : self.shape[1]]

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        if in_float32 and isinstance(self.X, Dense):
            return self._float32_gram(d)
        gram, (sums,) = self.X.gram_and_cross(d, np.ones((len(d), 1)))
        D, total, G = self.D, d.sum(), np.empty((self.shape[1],) * 2)
        # sum_n d_n (x_n - offset)(x_n - offset)' = gram - offset half' - half offset', where half =
        # sum_n d_n x_n - (sum_n d_n) offset / 2.
        half = sums - total / 2 * self.offset
        if D:  # BLAS subtracts in place, since a new matrix takes longer than the arithmetic
            pair = np.array([self.offset, half])
            with threads_for(D):
                gram = blas.dgemm(-1.0, pair.T, pair[::-1], 1.0, gram.T, overwrite_c=True).T
        np.multiply(gram, self.scale, out=G[:D, :D])
        G[:D, :D] *= self.scale[:, None]
        if self.intercept:
            G[D] = G[:, D] = np.append((sums - total * self.offset) * self.scale, total)
        return G

    def _float32_gram(self, d: Array) -> Array:
        """Return A' diag(d) A from float32 products, which are twice as fast.

        The columns and d are scaled first, so that their products stay within float32's range.
        """
        G, norm = np.zeros((self.shape[1], self.shape[1])), d.max() or 1.0
        for rows, block in self.blocks(min_rows=min(2048, 2 * self.D)):
            B = np.multiply(block, np.sqrt(d[rows] / norm)[:, None], dtype=np.float32)
            G += B.T @ B
        return norm * G

    def take_rows(self, rows: Array | slice) -> Design:
        return Design(self.X.take_rows(rows), self.intercept, self.offset, self.scale)

    def take_columns(self, columns: Array) -> Design:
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

    def to_new_array(self, dtype: Any) -> Array:
        X = self.X
        if not isinstance(X, Dense):
            return super().to_new_array(dtype)
        by_rows = X.array.flags.c_contiguous and self.D > SHORT_ROW
        A = np.empty(self.shape, dtype, order="C" if by_rows else "F")
        X.write_scaled(self.offset, self.scale, A)
        A[:, self.D :] = 1.0
        return A

    def row_gram(self, d: Array) -> Array:
        X, factors = self.X, d[: self.D] * self.scale**2
        if isinstance(X, Sparse):
            # For rows x and u, and F = diag(factors): (x - offset)'F (u - offset) = x'F u - half(x)
            # - half(u), where half(x) = (x - offset / 2)'F offset.
            G, shift = X.row_gram(factors), factors * self.offset
            half = X.times(shift[None])[:, 0] - (shift @ self.offset + d[self.D :].sum()) / 2
            G -= half
            G -= half[:, None]
            return G
        if not (isinstance(X, Dense) and X.plain and np.ptp(factors) <= 1e-14 * factors.max()):
            return super().row_gram(d)
        # Every column has the same factor, as under a plain L2 penalty, so X needs no scaled copy.
        return factors[0] * X.row_products(self.offset) + d[self.D :].sum()

    def by_columns(self, columns: Array) -> tuple[Lines, Array, Array]:
        if isinstance(self.X, Dense) and len(columns) == self.shape[1]:
            transposed = np.empty(self.shape[::-1])
            self.X.write_scaled(self.offset, self.scale, transposed.T)
            transposed[self.D :] = 1.0
            return transposed, columns, np.zeros(len(columns))
        if not isinstance(self.X, Sparse):
            return super().by_columns(columns)
        if self._scaled_columns is None:
            self._scaled_columns = self.X.scaled_columns(self.scale, self.intercept)
        return self._scaled_columns, columns, np.append(self.offset * self.scale, 0.0)[columns]

    def scaled_rows(self, columns: Array, factors: Array) -> tuple[Lines, Array]:
        own = columns[columns < self.D]
        scale, last = self.scale[own] * factors[: len(own)], factors[len(own) :]
        if isinstance(self.X, Sparse):
            rows = kernel_or(scaled_sparse_rows)(self.X.rows, own, scale, last)
            return rows, np.append(self.offset[own] * self.scale[own], 0 * last)
        A = Design(self.X.take_columns(own), len(last) > 0, self.offset[own], scale).to_array()
        A[:, len(own) :] = last
        return A, np.zeros(len(columns))

    def squared_row_norms(self) -> Array:
        """Return |a_n|^2 for each row a_n. The design must be neither shifted nor scaled."""
        return self.X.squared_row_norms() + self.intercept
