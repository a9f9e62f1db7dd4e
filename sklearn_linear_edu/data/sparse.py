"""A sparse matrix, whose operations take time in proportion to its non-zero entries."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._lazy import cached_property
from .._typing import Array
from ..compiled.policy import call_compiled, worth_compiling
from ..kernels.scans import add_row_products
from .matrix import LARGE_MEAN_RATIO, Storage, read_only

#: Below this fraction of non-zeros, a compiled loop is the fastest way to the Gram matrix.
KERNEL_DENSITY = 0.2
#: From this fraction of non-zeros on, BLAS on dense blocks is faster than SciPy's sparse product.
BLAS_DENSITY = 0.05


class Sparse(Storage):
    """A float64 CSR or CSC array with no duplicate entries. The other form is made on demand."""

    def __init__(self, array: Any, dtype: Any = np.float64) -> None:
        self.array, self.shape, self.dtype = array, array.shape, np.dtype(dtype)

    @cached_property
    def rows(self) -> tuple[Array, ...]:
        """The CSR arrays (values, columns, starts), in the form that kernels read."""
        X = self._csr
        return _for_kernel(X.data[: X.nnz], X.indices[: X.nnz], X.indptr, self.shape)

    @cached_property
    def _csr(self) -> Any:
        return self.array.tocsr()

    @cached_property
    def _transpose(self) -> Any:
        return self.array.T

    @cached_property
    def _csc(self) -> Any:
        return self.array.tocsc()

    @property
    def n_stored(self) -> int:
        return int(self.array.nnz)

    def with_values(self, values: Array) -> "Sparse":
        """Return a matrix with the same non-zero positions, and these values in CSR order."""
        X = self._csr
        return Sparse(sp.csr_array((values, X.indices, X.indptr), shape=X.shape), self.dtype)

    def times(self, W: Array) -> Array:
        return np.asfortranarray(self.array @ W.T)

    def transposed_times(self, R: Array) -> Array:
        return (self._transpose @ R).T

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        N, D = self.shape
        if self.n_stored < KERNEL_DENSITY * N * D and worth_compiling(
            "sparse gram", 1e-7 * self.n_stored
        ):
            G = np.zeros((D, D))
            call_compiled(add_row_products, self.rows, read_only(np.ascontiguousarray(d)), G)
            return G
        if self.n_stored >= BLAS_DENSITY * N * D:
            parts = (B * np.sqrt(d[rows])[:, None] for rows, B in self.blocks(min_rows=256))
            return sum((B.T @ B for B in parts), np.zeros((D, D)))
        weighted = self.with_values(self.rows[0] * np.repeat(d, np.diff(self.rows[2])))
        return (self._csc.T @ weighted.array).toarray()

    def take_rows(self, rows: Array | slice) -> "Sparse":
        return Sparse(self._csr[rows], self.dtype)

    def take_columns(self, columns: Array) -> "Sparse":
        if len(columns) == 0:
            return Sparse(sp.csc_array((self.shape[0], 0)), self.dtype)
        if len(columns) == self.shape[1]:
            return self
        return Sparse(vars(self).get("_csc", self.array)[:, columns], self.dtype)

    def to_array(self) -> Array:
        return self.array.toarray()

    def moments(self, weight: Array) -> tuple[Array, Array]:
        mean, square = self.power_sums(weight)
        variance = square - mean**2
        full = np.flatnonzero(mean**2 > LARGE_MEAN_RATIO * variance)
        # E[x^2] - mean^2 cancels digits in these columns. We measure them again after subtracting
        # the row of greatest weight, which is near the mean.
        if len(full):
            part, n = self.take_columns(full), int(weight.argmax())
            anchor = part.take_rows(slice(n, n + 1)).to_array()[0]
            X = part._minus(anchor).array
            first = X.T @ weight
            mean[full], variance[full] = anchor + first, X.multiply(X).T @ weight - first**2
        return mean, np.maximum(variance, 0)

    def power_sums(self, weight: Array) -> Array:
        """The weighted sums of each column's entries, and of their squares."""
        R = weight[:, None]
        return np.vstack([self.transposed_times(R), self.squares_transposed_times(R)])

    def _minus(self, row: Array) -> "Sparse":
        """Return the matrix with ``row`` subtracted from every row."""
        ones = sp.csr_array(np.ones((self.shape[0], 1)))
        return Sparse(self._csr - ones @ sp.csr_array(row[None]), self.dtype)

    def centered(self, mean: Array, variance: Array, copy: bool = True) -> tuple["Sparse", Array]:
        # A mean can be far above the standard deviation only in a column that has few zeros. So
        # centring those columns adds few entries.
        full = mean**2 > LARGE_MEAN_RATIO * variance
        return (self._minus(mean * full), mean * ~full) if full.any() else (self, mean)

    def squares_transposed_times(self, R: Array) -> Array:
        return self.with_values(self.rows[0] ** 2).transposed_times(R)

    def squared_row_norms(self) -> Array:
        return self.with_values(self.rows[0] ** 2).times(np.ones((1, self.shape[1])))[:, 0]

    def count_nonzero(self, rows: Array) -> Array:
        return self.with_values((self.rows[0] != 0) * 1.0).transposed_times(rows[:, None])[0]

    def draw(self, rows: Array, size: int) -> Array:
        X = self._csc if rows.all() else self._csc[np.flatnonzero(rows)]
        stored = np.diff(X.indptr)
        places = X.indptr[:-1] + np.arange(size)[:, None] * stored // size
        values = np.append(X.data, 0.0)[places] * (stored > 0)
        return np.vstack([values, values[0] * (stored == X.shape[0])])

    def without(self, values: Array) -> "Sparse":
        X = self._csc.copy()
        X.data *= X.data != np.repeat(values, np.diff(X.indptr))
        X.eliminate_zeros()
        return Sparse(X)

    @np.errstate(invalid="ignore")
    def with_zeros_in(self, columns: Array) -> "Sparse":
        return self.with_values(self.rows[0] * ~np.isin(self.rows[1], columns))

    def row(self, n: int) -> tuple[Array, Array]:
        values, columns, starts = self.rows
        return columns[starts[n] : starts[n + 1]], values[starts[n] : starts[n + 1]]

    def some_scores(self, step: int, w: Array) -> Array:
        return np.array([x @ w[j] for j, x in map(self.row, range(0, self.shape[0], step))])

    def by_rows(self, order: Array, multiple: int) -> Iterator[tuple[Any, Array | slice, Array]]:
        yield self.rows, slice(None), order

    def scaled_columns(self, scale: Array, ones: bool) -> tuple[Array, ...]:
        """Return [X * scale, 1] as CSC arrays for a kernel. The 1 is there only if ``ones``."""
        X, N = self._csc, self.shape[0] * ones
        data = np.append(X.data * np.repeat(scale, np.diff(X.indptr)), np.ones(N))
        indices = np.append(X.indices, np.arange(N, dtype=X.indices.dtype))
        return _for_kernel(data, indices, np.append(X.indptr, len(data)), self.shape)

    def contents(self) -> Iterator[Array]:
        yield from (self._csr.data, self._csr.indices, self._csr.indptr)


def _for_kernel(data: Array, indices: Array, indptr: Array, shape: Any) -> tuple[Array, ...]:
    """Convert the three arrays to fixed dtypes, so that kernels compile for few combinations."""
    index = np.int32 if max(shape) < 2**31 else np.int64
    parts = zip((data, indices, indptr), (np.float64, index, np.int64), strict=True)
    return tuple(read_only(np.ascontiguousarray(part, dtype)) for part, dtype in parts)
