"""A sparse matrix whose most common operations are compiled loops over its rows.

The rows are stored in CSR form, as ``(values, columns, starts)``: row n's entries are
``values[starts[n]:starts[n + 1]]``, and the same slice of ``columns`` says where they are. A SciPy
array is built only for the other operations, because building one takes as long as reading 50,000
entries, and SciPy selects columns four times more slowly.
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
    """Wrap a matrix in any of SciPy's formats, adding up any duplicate entries."""
    matrix = Sparse(sp.csr_array(X, dtype=np.float64), X.dtype)
    # An estimate of the seconds that compiled loops save on one pass.
    seconds_saved = 1e-3 + 5e-8 * matrix.n_stored
    compiled = worth_compiling(CompiledSparse, seconds_saved, foreseen=10 * seconds_saved)
    # Rows with unsorted columns, as tf-idf gives, need no copy if a kernel finds no duplicates in
    # them. The arrays then still belong to the user, and SciPy's abs, power and the like would sort
    # them in place. So use ``with_values`` for such operations.
    if not matrix.array.has_canonical_format and (
        not compiled or call_compiled(_has_duplicates, *matrix.rows[1:], X.shape[1])
    ):
        array = matrix.array.copy()  # it may share the user's buffers
        array.sum_duplicates()
        matrix = Sparse(array, X.dtype)
    return CompiledSparse(matrix.rows, matrix.shape, X.dtype, matrix.array) if compiled else matrix


class CompiledSparse(Sparse):
    """``Sparse`` with compiled products. ``array`` is the SciPy form, if one exists already."""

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
        rows = tuple(map(read_only, call_compiled(_select_columns, self.rows, place)))
        return CompiledSparse(rows, (self.shape[0], len(columns)), self.dtype)

    def scaled_columns(self, scale: Array, ones: bool) -> tuple[Array, ...]:
        return tuple(map(read_only, call_compiled(_by_columns, self.rows, scale, ones)))


def _times(X: Any, W: Array) -> Array:
    """Return X w, where w is the only row of W."""
    z = np.empty(len(X[2]) - 1)
    for n in range(len(z)):
        z[n] = dot(X, n, W, 0)
    return z


def _transposed_times(X: Any, r: Array, n_columns: int) -> Array:
    """Return r'X, as a 1 x D array."""
    product = np.zeros((1, n_columns))
    for n in range(len(r)):
        add(X, n, r[n], product, 0)
    return product


def _power_sums(X: Any, weight: Array, n_columns: int) -> Array:
    """Return sum_n weight_n x_nj and sum_n weight_n x_nj^2, with a row for each column j."""
    values, columns, starts = X
    sums = np.zeros((n_columns, 2))
    for n in range(len(weight)):
        for p in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
            j, x = np.uint64(columns[p]), weight[n] * values[p]
            sums[j, 0], sums[j, 1] = sums[j, 0] + x, sums[j, 1] + x * values[p]
    return sums


def _select_columns(X: Any, place: Array) -> tuple[Array, Array, Array]:
    """Return the CSR arrays with column j moved to ``place[j]``, or dropped if that is negative."""
    values, columns, starts = X
    count = 0
    for p in range(len(columns)):
        count += place[np.uint64(columns[p])] >= 0
    kept, places = np.empty(count + 1), np.empty(count + 1, columns.dtype)
    ends, k = np.zeros(len(starts), np.int64), np.uint64(0)
    for n in range(len(starts) - 1):
        for p in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
            # We write every entry, and let the next one overwrite it if it is unwanted. That is
            # faster than a branch.
            j = place[np.uint64(columns[p])]
            kept[k], places[k] = values[p], j
            k += np.uint64(j >= 0)
        ends[n + 1] = k
    return kept[:count], places[:count], ends


def _by_columns(X: Any, scale: Array, ones: bool) -> tuple[Array, Array, Array]:
    """Return [X * scale, 1] in CSC form, by a counting sort. The 1 is there only if ``ones``."""
    values, columns, starts = X
    N, D = len(starts) - 1, len(scale)
    size = len(values) + N * ones
    entries, rows, ends = np.ones(size), np.empty(size, columns.dtype), np.zeros(D + 3, np.int64)
    for j in columns:
        ends[np.uint64(j + 2)] += 1
    for j in range(D):
        ends[j + 2] += ends[j + 1]
    # The position of each column's next entry. When all are written, it is the column's end.
    next_position = ends[1:]
    for n in range(N):
        for p in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
            j = np.uint64(columns[p])
            place = np.uint64(next_position[j])
            entries[place], rows[place] = values[p] * scale[j], n
            next_position[j] += 1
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
