"""Sparse rows whose commonest operations are kernels. It makes a SciPy object only for the rest.

Making one takes as long as reading 50,000 entries, and SciPy picks columns four times slower.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._lazy import cached_property
from .._typing import Array
from ..compiled.numpy_lines import add, dot
from ..compiled.policy import call_compiled, worth_compiling
from .matrix import read_only
from .sparse import Sparse


def as_sparse(X: Any) -> Sparse:
    """A matrix in any of SciPy's formats, with its duplicate entries added up."""
    matrix = Sparse(sp.csr_array(X, dtype=np.float64), X.dtype)
    saved = 1e-3 + 5e-8 * matrix.n_stored
    compiled = worth_compiling(CompiledSparse, saved, foreseen=10 * saved)
    # A kernel can tell that unsorted rows, as in tf-idf, may stay so. They are then the user's own,
    # and SciPy's abs, power and the like would sort them in place: use ``with_values`` for those.
    if not matrix.array.has_canonical_format and (
        not compiled or call_compiled(_has_duplicates, *matrix.rows[1:], X.shape[1])
    ):
        array = matrix.array.copy()  # it may share the user's buffers
        array.sum_duplicates()
        matrix = Sparse(array, X.dtype)
    return CompiledSparse(matrix.rows, matrix.shape, X.dtype, matrix.array) if compiled else matrix


class CompiledSparse(Sparse):
    def __init__(self, rows: Any, shape: tuple[int, int], dtype: Any, array: Any = None) -> None:
        self.rows, self.shape, self.dtype = rows, shape, np.dtype(dtype)
        if array is not None:
            self.array = array

    @cached_property
    def array(self) -> Any:  # type: ignore[override]
        values, columns, starts = self.rows
        small = len(values) < 2**31 and columns.dtype == np.int32  # or SciPy would copy the columns
        return sp.csr_array(
            (values, columns, starts.astype(np.int32) if small else starts), self.shape
        )

    @property
    def n_stored(self) -> int:
        return len(self.rows[0])

    def with_values(self, values: Array) -> Sparse:
        return CompiledSparse((read_only(values), *self.rows[1:]), self.shape, self.dtype)

    def times(self, W: Array) -> Array:
        if W.shape != (1, self.shape[1]):  # a kernel would not notice the wrong width
            return super().times(W)
        return call_compiled(_times, self.rows, np.array(W, np.float64, order="C")).reshape(-1, 1)

    def transposed_times(self, R: Array) -> Array:
        if R.shape != (self.shape[0], 1):
            return super().transposed_times(R)
        return call_compiled(
            _transposed_times, self.rows, R[:, 0].astype(np.float64), self.shape[1]
        )

    def power_sums(self, weight: Array) -> Array:
        return call_compiled(
            _power_sums, self.rows, weight.astype(np.float64), self.shape[1]
        ).T.copy()

    def take_columns(self, columns: Array) -> Sparse:
        if len(columns) in (0, self.shape[1]) or "_csc" in vars(self):
            return super().take_columns(columns)
        place = np.full(self.shape[1], -1, self.rows[1].dtype)
        place[columns] = np.arange(len(columns))
        rows = tuple(map(read_only, call_compiled(_placed, self.rows, place)))
        return CompiledSparse(rows, (self.shape[0], len(columns)), self.dtype)

    def scaled_columns(self, scale: Array, ones: bool) -> tuple[Array, ...]:
        return tuple(map(read_only, call_compiled(_by_columns, self.rows, scale, ones)))


def _times(X: Any, W: Array) -> Array:
    z = np.empty(len(X[2]) - 1)
    for n in range(len(z)):
        z[n] = dot(X, n, W, 0)
    return z


def _transposed_times(X: Any, r: Array, n_columns: int) -> Array:
    product = np.zeros((1, n_columns))
    for n in range(len(r)):
        add(X, n, r[n], product, 0)
    return product


def _power_sums(X: Any, weight: Array, n_columns: int) -> Array:
    (values, columns, starts), sums = X, np.zeros((n_columns, 2))
    for n in range(len(weight)):
        for p in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
            j, x = np.uint64(columns[p]), weight[n] * values[p]
            sums[j, 0], sums[j, 1] = sums[j, 0] + x, sums[j, 1] + x * values[p]
    return sums


def _placed(X: Any, place: Array) -> tuple[Array, Array, Array]:
    """The rows, with each column moved to its place, or left out if that is negative."""
    values, columns, starts = X
    count = 0
    for p in range(len(columns)):
        count += place[np.uint64(columns[p])] >= 0
    kept, places = np.empty(count + 1), np.empty(count + 1, columns.dtype)
    ends, k = np.zeros(len(starts), np.int64), np.uint64(0)
    for n in range(len(starts) - 1):
        for p in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
            # Every entry is written, and an unwanted one written over: a branch would be slower.
            j = place[np.uint64(columns[p])]
            kept[k], places[k] = values[p], j
            k += np.uint64(j >= 0)
        ends[n + 1] = k
    return kept[:count], places[:count], ends


def _by_columns(X: Any, scale: Array, ones: bool) -> tuple[Array, Array, Array]:
    values, columns, starts = X
    N, D, size = len(starts) - 1, len(scale), len(values) + (len(starts) - 1) * ones
    entries, rows, ends = np.ones(size), np.empty(size, columns.dtype), np.zeros(D + 3, np.int64)
    for j in columns:
        ends[np.uint64(j + 2)] += 1
    for j in range(D):
        ends[j + 2] += ends[j + 1]
    following = ends[1:]  # each column's next free place, which comes to rest at its end
    for n in range(N):
        for p in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
            j = np.uint64(columns[p])
            place = np.uint64(following[j])
            entries[place], rows[place] = values[p] * scale[j], n
            following[j] += 1
        if ones:
            rows[len(values) + n] = n
    ends[D + 1] = size
    return entries, rows, ends[: D + 2]


def _has_duplicates(indices: Array, starts: Array, n_columns: int) -> bool:
    """Whether a row stores a column twice. Sorting to find out takes ten times longer."""
    last_row = np.full(n_columns, -1)
    for n in range(len(starts) - 1):
        for p in range(starts[n], starts[n + 1]):
            if last_row[indices[p]] == n:
                return True
            last_row[indices[p]] = n
    return False
