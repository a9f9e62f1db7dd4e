"""A sparse matrix, whose operations take time in proportion to its non-zero entries."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._typing import Array
from ..kernels.choice import kernel_or
from ..kernels.lines import Lines, SparseLines
from .matrix import LARGE_MEAN_RATIO, Storage

#: From this fraction of non-zeros on, BLAS on dense blocks is the fastest way to the Gram matrix.
BLAS_DENSITY = 0.2


def as_sparse(X: Any) -> Sparse:
    """Wrap a matrix in any of SciPy's formats, adding up any duplicate entries."""
    array = sp.csr_array(X, dtype=np.float64)
    # Rows with unsorted columns, as tf-idf gives, need no copy if they have no duplicates. The
    # conversion to CSC shows that several times faster than sorting does. The arrays then still
    # belong to the user, and SciPy's abs, power and the like would sort them in place. So use
    # ``with_values`` for such operations.
    if not (array.has_canonical_format or array.tocsc().has_canonical_format):
        array = array.copy()
        array.sum_duplicates()
    return Sparse(array, X.dtype)


class Sparse(Storage):
    """A float64 CSR or CSC array with no duplicate entries. The other form is made on demand."""

    def __init__(self, array: Any, dtype: Any = np.float64) -> None:
        self.array, self.shape, self.dtype = array, array.shape, np.dtype(dtype)

    @cached_property
    def rows(self) -> SparseLines:
        return SparseLines.of(self._csr)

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

    def with_values(self, values: Array) -> Sparse:
        """Return a matrix with the same non-zero positions, and these values in CSR order."""
        X = self._csr
        return Sparse(
            sp.csr_array((values, X.indices[: X.nnz], X.indptr), shape=X.shape), self.dtype
        )

    def times(self, W: Array) -> Array:
        return np.asfortranarray(self.array @ W.T)

    def transposed_times(self, R: Array) -> Array:
        return (self._transpose @ R).T

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        N, D = self.shape
        if self.n_stored < BLAS_DENSITY * N * D:
            return kernel_or(sparse_gram)(self.rows, np.ascontiguousarray(d, np.float64))
        parts = (B * np.sqrt(d[rows])[:, None] for rows, B in self.blocks(min_rows=256))
        return sum((B.T @ B for B in parts), np.zeros((D, D)))

    def row_gram(self, d: Array) -> Array:
        return self._transposed.gram(d)

    @cached_property
    def _transposed(self) -> Sparse:
        return Sparse(self._csc.T)

    def take_rows(self, rows: Array | slice) -> Sparse:
        return Sparse(self._csr[rows], self.dtype)

    def take_columns(self, columns: Array) -> Sparse:
        if len(columns) == 0:
            return Sparse(sp.csc_array((self.shape[0], 0)), self.dtype)
        if len(columns) == self.shape[1]:
            return self
        return Sparse(vars(self).get("_csc", self.array)[:, columns], self.dtype)

    def to_array(self) -> Array:
        return self.array.toarray()

    def moments(self, weight: Array) -> tuple[Array, Array]:
        mean, square = kernel_or(sparse_power_sums)(self.rows, np.ascontiguousarray(weight))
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

    def _minus(self, row: Array) -> Sparse:
        """Return the matrix with ``row`` subtracted from every row."""
        ones = sp.csr_array(np.ones((self.shape[0], 1)))
        return Sparse(self._csr - ones @ sp.csr_array(row[None]), self.dtype)

    def centered(self, mean: Array, variance: Array, copy: bool = True) -> tuple[Sparse, Array]:
        # A mean can be far above the standard deviation only in a column that has few zeros. So
        # centring those columns adds few entries.
        full = mean**2 > LARGE_MEAN_RATIO * variance
        return (self._minus(mean * full), mean * ~full) if full.any() else (self, mean)

    def squares_transposed_times(self, R: Array) -> Array:
        return self.with_values(self.rows.values**2).transposed_times(R)

    def squared_row_norms(self) -> Array:
        return self.with_values(self.rows.values**2).times(np.ones((1, self.shape[1])))[:, 0]

    def count_nonzero(self, rows: Array) -> Array:
        return self.with_values((self.rows.values != 0) * 1.0).transposed_times(rows[:, None])[0]

    def draw(self, rows: Array, size: int) -> Array:
        X = self._csc if rows.all() else self._csc[np.flatnonzero(rows)]
        stored = np.diff(X.indptr)
        places = X.indptr[:-1] + np.arange(size)[:, None] * stored // size
        values = np.append(X.data, [0.0])[places] * (stored > 0)
        return np.vstack([values, values[0] * (stored == X.shape[0])])

    def without(self, values: Array) -> Sparse:
        X = self._csc.copy()
        X.data *= X.data != np.repeat(values, np.diff(X.indptr))
        X.eliminate_zeros()
        return Sparse(X)

    @np.errstate(invalid="ignore")
    def with_zeros_in(self, columns: Array) -> Sparse:
        return self.with_values(self.rows.values * ~np.isin(self.rows.indices, columns))

    def with_columns(self, columns: Array, values: Array) -> Sparse:
        into_place = sp.eye_array(self.shape[1], format="csr")[columns]
        return Sparse(self.with_zeros_in(columns).array + sp.csr_array(values) @ into_place)

    def followed_by(self, blocks: Iterable[Array]) -> Sparse:
        return Sparse(sp.vstack([self._csr, *map(sp.csr_array, blocks)], format="csr"))

    def row(self, n: int) -> tuple[Array, Array]:
        stored = slice(self.rows.starts[n], self.rows.starts[n + 1])
        return self.rows.indices[stored], self.rows.values[stored]

    def some_scores(self, step: int, w: Array) -> Array:
        return np.array([x @ w[j] for j, x in map(self.row, range(0, self.shape[0], step))])

    def by_rows(self, order: Array, multiple: int) -> Iterator[tuple[Lines, Array | slice, Array]]:
        yield self.rows, slice(None), order

    def scaled_columns(self, scale: Array, with_ones: bool) -> SparseLines:
        """Return the columns of X * scale, and one more, which is all ones or else empty."""
        X, n_ones = self.array.tocsc(), self.shape[0] * with_ones
        values = np.append(X.data * np.repeat(scale, np.diff(X.indptr)), np.ones(n_ones))
        indices = np.append(X.indices, np.arange(n_ones, dtype=X.indices.dtype))
        return SparseLines(values, indices, np.append(X.indptr, [len(values)]), self.shape[0])

    def contents(self) -> Iterator[Array]:
        yield from (self._csr.data, self._csr.indices, self._csr.indptr)


def sparse_power_sums(rows: SparseLines, weight: Array) -> Array:
    """Return the weighted sums of each column's entries, and of their squares, as two rows."""
    squares = SparseLines(rows.values**2, rows.indices, rows.starts, rows.length)
    return np.array([weight @ rows.as_csr(), weight @ squares.as_csr()])


def scaled_sparse_rows(rows: SparseLines, columns: Array, scale: Array, last: Array) -> SparseLines:
    """Return the rows of X[:, columns] * scale, each followed by ``last``, if that has an entry."""
    X, constant = rows.as_csr()[:, columns], np.tile(last, (len(rows.starts) - 1, 1))
    X.data = X.data * scale[X.indices]
    return SparseLines.of(sp.hstack([X, sp.csr_array(constant)], format="csr"))


def sparse_gram(rows: SparseLines, d: Array) -> Array:
    """Return X' diag(d) X as a dense array."""
    X = rows.as_csr()
    return (X.T @ sp.diags_array(d) @ X).toarray(order="C")
