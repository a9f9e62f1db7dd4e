"""A dense matrix of any order and dtype, in memory or mapped.

It is copied whole only if it is small, or to lay it out for minibatches or coordinate descent.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, reduce

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

from .._typing import Array
from ..kernels.choice import kernel_or
from ..kernels.lines import Lines
from ..linalg.threads import in_threads
from . import memory
from .matrix import BLOCK, LARGE_MEAN_RATIO, MOST_COPIED_ENTRIES, Storage
from .sparse import Sparse

#: From this many entries on, a few products with vectors are faster than one with a matrix.
MEDIUM = 2**16
#: Up to this many entries, a general product is faster than one that uses symmetry.
SMALL_GRAM = 2**15
#: BLAS makes poor use of its threads for a Gram matrix of up to this many columns, so we use ours.
WIDEST_THREADED_GRAM = 256
#: The fractional part of the golden ratio, (sqrt(5) - 1) / 2.
GOLDEN_RATIO_FRACTION = 0.6180339887498949


class Dense(Storage):
    """The matrix ``array[:, columns] - shift``, with the selection and the shift applied on demand.

    A contiguous float64 array goes straight to BLAS. Any other is converted one block of rows at a
    time.
    """

    def __init__(
        self, array: Array, shift: Array | None = None, columns: Array | None = None
    ) -> None:
        self.array, self.shift, self.columns = array, shift, columns
        self.dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
        self.shape = array.shape if columns is None else (len(array), len(columns))
        whole = (
            array.flags.forc and array.flags.aligned and array.dtype.isnative and columns is None
        )
        #: Whether BLAS can take ``array`` as it is.
        self.plain = whole and shift is None and array.dtype == np.float64
        #: Whether a kernel can take ``array`` as it is.
        self.readable = whole and shift is None and array.dtype.char in "fd"

    @property
    def n_stored(self) -> int:
        return self.shape[0] * self.shape[1]

    def _one_by_one(self, n_vectors: int) -> bool:
        """Whether to multiply by the vectors one at a time.

        BLAS copies X to multiply it by a matrix, which is slower than two or three products with
        vectors.
        """
        return self.plain and 1 < n_vectors <= 3 and self.n_stored >= MEDIUM

    def times(self, W: Array) -> Array:
        if self._one_by_one(len(W)):
            return np.array([self.array @ w for w in W]).T
        if self.plain:
            # This order keeps each output contiguous, which makes sums over the classes faster.
            return (W @ self.array.T).T
        Z = np.empty((self.shape[0], len(W)), order="F")
        for rows, block in self.blocks():
            Z[rows] = block @ W.T
        return Z

    def transposed_times(self, R: Array) -> Array:
        if self._one_by_one(R.shape[1]):
            return np.array([r @ self.array for r in np.ascontiguousarray(R.T)])
        if self.plain:
            return R.T @ self.array
        zero = np.zeros((R.shape[1], self.shape[1]))
        return sum((R[rows].T @ block for rows, block in self.blocks()), zero)

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        if self.plain and self.array.size <= SMALL_GRAM:
            return (self.array.T * d) @ self.array
        # X' diag(d) X = B'B with B = diag(sqrt(d)) X. In that form BLAS computes only one triangle.
        as_is = self.shift is None and self.columns is None and self.array.dtype == np.float64
        if as_is and 8 in self.array.strides and len(d) and d.min() == d.max():
            return d[0] * (self.array.T @ self.array)
        G = np.zeros((self.shape[1], self.shape[1]))
        for rows, block in self.blocks(min_rows=min(2048, 2 * self.shape[1])):
            B = block * np.sqrt(d[rows])[:, None]
            G += B.T @ B
        return G

    def row_products(self, mean: Array) -> Array:
        """Return (X - mean)(X - mean)' for a ``plain`` X, without copying X.

        The mean must be small beside the standard deviations, or the subtraction cancels digits.
        """
        # For rows x and u: (x - mean)'(u - mean) = x'u - half(x) - half(u), where half(x) = x'mean
        # - mean'mean / 2.
        C = self.array @ self.array.T
        half = self.array @ mean - mean @ mean / 2
        C -= half
        C -= half[:, None]
        return C

    def gram_and_cross(self, d: Array, Y: Array) -> tuple[Array, Array]:
        N, D = self.shape
        if D > WIDEST_THREADED_GRAM:
            return super().gram_and_cross(d, Y)

        def of_rows(rows: slice) -> tuple[Array, Array]:
            return Storage.gram_and_cross(self.take_rows(rows), d[rows], Y[rows])

        # An entry takes D / 2 multiply-adds, and about 8 of those take as long as reading it.
        grams, crosses = zip(*in_threads(of_rows, N, self.n_stored * (1 + D // 16)), strict=True)
        return reduce(np.add, grams), reduce(np.add, crosses)

    def take_rows(self, rows: Array | slice) -> Dense:
        return Dense(self.array[rows], self.shift, self.columns)

    def take_columns(self, columns: Array) -> Dense:
        if len(columns) == self.shape[1]:
            return self
        shift = None if self.shift is None else self.shift[columns]
        part = Dense(self.array, shift, columns if self.columns is None else self.columns[columns])
        return part if part.n_stored > BLOCK else Dense(part.to_array())

    def to_array(self) -> Array:
        array = self.array
        if self.columns is not None:
            by_row = array.flags.c_contiguous
            array = array.take(self.columns, axis=1) if by_row else array[:, self.columns]
        if self.shift is None:
            return np.array(array, np.float64, copy=None if array.flags.aligned else True)
        return np.subtract(array, self.shift, dtype=np.float64)

    def moments(self, weight: Array) -> tuple[Array, Array]:
        # With d = x - anchor: mean = anchor + E[d], and variance = E[d^2] - E[d]^2. The anchor is
        # the row of greatest weight. It is near the mean, so the subtraction cancels few digits.
        anchor, weight = self.row(int(weight.argmax()))[1].copy(), np.ascontiguousarray(weight)
        first, second = self._power_sums(anchor, weight)
        return anchor + first, np.maximum(second - first**2, 0)

    def _power_sums(self, anchor: Array, weight: Array) -> Array:
        """Return ``power_sums``. Each thread takes some rows, or some columns if X is stored so."""
        X, sums = self.array, kernel_or(power_sums)
        if not self.readable:
            parts = [sums(np.ascontiguousarray(B), anchor, weight[r]) for r, B in self.blocks()]
        elif X.flags.c_contiguous:
            parts = in_threads(lambda r: sums(X[r], anchor, weight[r]), len(X), X.size)
        else:
            return np.hstack(
                in_threads(lambda c: sums(X[:, c], anchor[c], weight), X.shape[1], X.size)
            )
        return reduce(np.add, parts)

    def centered(self, mean: Array, variance: Array, copy: bool = True) -> tuple[Dense, Array]:
        if not np.count_nonzero((mean**2 > LARGE_MEAN_RATIO * variance) & (variance > 0)):
            return self, mean
        if self.n_stored > MOST_COPIED_ENTRIES // 2 or not copy:
            shift = mean if self.shift is None else self.shift + mean
            return Dense(self.array, shift, self.columns), np.zeros_like(mean)
        out = np.empty_like(self.array, np.float64, subok=False, shape=self.shape)
        self.write_scaled(mean, np.ones_like(mean), out)
        return Dense(out), np.zeros_like(mean)

    def write_scaled(self, offset: Array, scale: Array, out: Array) -> None:
        """Write (X - offset) * scale into the first columns of ``out``."""

        def write(part: slice) -> None:
            for rows, block in self.take_rows(part).blocks():
                own = out[part][rows, : self.shape[1]]
                # Until it is scaled, the difference may be too large for float32.
                centered = np.subtract(block, offset, out=own if own.dtype == np.float64 else None)
                np.multiply(centered, scale, out=own)

        in_threads(write, len(out), 2 * self.n_stored)  # it reads each entry, and writes it

    def squared_row_norms(self) -> Array:
        return np.concatenate([row_norms(block, squared=True) for _, block in self.blocks()])

    def count_nonzero(self, rows: Array) -> Array:
        return np.sum([np.count_nonzero(B[rows[r]], axis=0) for r, B in self.blocks()], axis=0)

    def draw(self, rows: Array, size: int) -> Array:
        present, k = np.flatnonzero(rows), np.arange(size + 1)
        # Multiples of the golden ratio, modulo 1, cover the rows evenly. Unlike every k-th row,
        # they cannot line up with a periodic pattern in the data.
        positions = (k * GOLDEN_RATIO_FRACTION % 1 * len(present)).astype(int)
        drawn = present[positions if len(present) > size else k % len(present)]
        return np.array(self.take_rows(drawn).to_array())

    def without(self, values: Array) -> Sparse:
        parts = []
        for rows, B in self.blocks():
            n, j = np.divmod(np.flatnonzero((values != B) & (B != 0)), len(values))
            parts.append((B[n, j], n + rows.start, j))
        entries, *places = map(np.concatenate, zip(*parts, strict=True))
        return Sparse(sp.csc_array((entries, tuple(places)), shape=self.shape))

    @np.errstate(invalid="ignore")
    def with_zeros_in(self, columns: Array) -> Dense:
        array = np.array(self.to_array(), np.result_type(self.dtype, np.float32))
        array[:, columns] *= 0
        return Dense(array)

    def with_columns(self, columns: Array, values: Array) -> Dense:
        array = self.to_new_array(np.float64)
        array[:, columns] = values
        return Dense(array)

    def followed_by(self, blocks: Iterable[Array]) -> Dense:
        return Dense(np.vstack([self.to_array(), *blocks]))

    def row(self, n: int) -> tuple[Array, Array]:
        return np.arange(self.shape[1]), self.take_rows(slice(n, n + 1)).to_array()[0]

    def by_rows(self, order: Array, multiple: int) -> Iterator[tuple[Lines, Array | slice, Array]]:
        if self.plain and self.array.flags.c_contiguous:
            yield np.asarray(self.array), slice(None), order
            return
        if self.plain and not isinstance(self.array, np.memmap) and memory.fits(self.n_stored):
            yield self._in_row_order, slice(None), order
            return
        size = multiple * max(1, 4 * BLOCK // (multiple * self.shape[1]))
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            block = np.ascontiguousarray(self.take_rows(rows).to_array())
            yield block, rows, np.arange(len(rows))

    @cached_property
    def _in_row_order(self) -> Array:
        """A row-major copy of a column-major array, such as a DataFrame's.

        Reading one row of the original would miss the processor's cache at every entry.
        """
        copy, D = np.empty(self.shape), self.shape[1]
        for rows in gen_batches(len(copy), max(BLOCK // (8 * D), 8)):
            copy[rows] = self.array[rows]
        return copy

    def contents(self) -> Iterator[Array]:
        return (self.array[rows] for rows in self.slices())


def power_sums(X: Array, anchor: Array, weight: Array) -> Array:
    """Return the weighted sums of each column of X - anchor, and of its square, as two rows."""
    sums = np.zeros((2, X.shape[1]))
    for rows, block in Dense(X).blocks():
        block = np.subtract(block, anchor, order="C")
        sums += weight[rows] @ block, weight[rows] @ block**2
    return sums
