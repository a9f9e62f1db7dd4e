"""The operations that the algorithms need from an N x D matrix X, however it is stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import numpy as np

from .._typing import Array
from ..kernels.lines import Lines

#: The entries in a block of rows. They take 2 MB, which fits in the processor's cache.
BLOCK = 2**18
#: The most entries of a dense X to copy in float32, which is 32 MB. In float64, half as many.
MOST_COPIED_ENTRIES = 2**23
#: If a column's squared mean exceeds its variance by this factor, subtracting the mean after a
#: product would cancel digits. Such a column is centred first.
LARGE_MEAN_RATIO = 64


class Matrix(ABC):
    """A read-only N x D matrix.

    Weights for K outputs are K x D, like ``coef_``. Results are float64.
    """

    shape: tuple[int, int]

    @property
    @abstractmethod
    def n_stored(self) -> int:
        """The number of entries that a pass reads."""

    @abstractmethod
    def times(self, W: Array) -> Array:
        """Return the scores X W', which are N x K."""

    @abstractmethod
    def transposed_times(self, R: Array) -> Array:
        """Return R'X, which is K x D, for an N x K array R."""

    @abstractmethod
    def gram(self, d: Array, in_float32: bool = False) -> Array:
        """X' diag(d) X, for d >= 0. If ``in_float32``, float32 accuracy will do."""

    @abstractmethod
    def take_rows(self, rows: Array | slice) -> Matrix: ...

    @abstractmethod
    def take_columns(self, columns: Array) -> Matrix:
        """The columns with these increasing indices."""

    @abstractmethod
    def to_array(self) -> Array:
        """The entries as a dense float64 array, not to be written to. For small pieces only."""

    def to_new_array(self, dtype: Any) -> Array:
        """The entries as a new dense array."""
        return self.to_array().astype(dtype)

    def row_gram(self, d: Array) -> Array:
        """X diag(d) X', for d >= 0."""
        (N, D), G = self.shape, np.zeros((self.shape[0],) * 2)
        for columns in np.array_split(np.arange(D), D // max(2 * BLOCK // N, 256) + 1):
            # The rows come as a dense array, because a sparse matrix overrides this method.
            B = cast(Array, self.scaled_rows(columns, np.sqrt(d[columns]))[0])
            G += B @ B.T
        return G

    def slices(self, min_rows: int = 1) -> Iterator[slice]:
        """Consecutive blocks of rows, each small enough to copy."""
        N, D = self.shape
        size = max(BLOCK // max(D, 1), min_rows)
        return (slice(start, start + size) for start in range(0, N, size))

    def blocks(self, min_rows: int = 1) -> Iterator[tuple[slice, Array]]:
        """Yield the slice and the dense entries of each block of rows."""
        return ((rows, self.take_rows(rows).to_array()) for rows in self.slices(min_rows))

    def gram_and_cross(self, d: Array, Y: Array) -> tuple[Array, Array]:
        """X' diag(d) X and Y' diag(d) X."""
        if len(d) and d.min() == d.max():  # equal weights need no weighted copy of Y
            return self.gram(d), d[0] * self.transposed_times(Y)
        return self.gram(d), self.transposed_times(d[:, None] * Y)

    def squares_transposed_times(self, R: Array) -> Array:
        """Return R'(X * X), which is K x D. X * X is the elementwise square."""
        zero = np.zeros((R.shape[1], self.shape[1]))
        return sum((R[rows].T @ block**2 for rows, block in self.blocks()), zero)

    def multiplier(self, W: Array) -> Callable[[Array | slice], Array]:
        """Return a function that gives X[rows] W', for many calls with one large W."""
        return lambda rows: self.take_rows(rows).to_array() @ W.T

    def combined_scores(self, S: Any, W: Array) -> Array:
        """Return S X W', for a sparse CSC array S that has a column for each row of X."""
        zero = np.zeros((S.shape[0], self.shape[1]))
        return sum((S[:, rows] @ block for rows, block in self.blocks(S.shape[0])), zero) @ W.T

    def by_columns(self, columns: Array) -> tuple[Lines, Array, Array]:
        """Lay these columns out to be read one at a time.

        Return the columns, the index of each requested column among them, and an offset that the
        reader must subtract from each. Dense columns are copied to the rows of an array.
        """
        transposed = np.empty((len(columns), self.shape[0]))
        for rows, block in self.take_columns(columns).blocks():
            transposed[:, rows] = block.T
        return transposed, np.arange(len(columns)), np.zeros(len(columns))

    def scaled_rows(self, columns: Array, factors: Array) -> tuple[Lines, Array]:
        """Copy these columns, each times its factor, to be read one row at a time.

        Also return an offset that was left in each column, before its factor, to keep it sparse.
        """
        entries = self.take_columns(columns).to_array()
        return np.multiply(entries, factors, order="C"), np.zeros(len(factors))


class Storage(Matrix):
    """A matrix that holds its entries, as the user gave them."""

    dtype: np.dtype[Any]

    @abstractmethod
    def moments(self, weight: Array) -> tuple[Array, Array]:
        """Each column's mean and variance, under weights that sum to 1.

        A constant column gets exactly its value and 0. NaN or infinity in X shows in the result.
        """

    @abstractmethod
    def centered(self, mean: Array, variance: Array, copy: bool = True) -> tuple[Storage, Array]:
        """Return X - mean as a matrix and an offset that is still to be subtracted from it.

        Subtracting after a product, as X w - mean w, takes almost no time. But it cancels digits if
        a mean is far larger than its column's standard deviation, as a timestamp's is. Such means
        are subtracted from the entries first.
        """

    @abstractmethod
    def squared_row_norms(self) -> Array:
        """|x_n|^2 for each row."""

    @abstractmethod
    def count_nonzero(self, rows: Array) -> Array:
        """For each column, how many of the rows in this mask are not zero."""

    @abstractmethod
    def draw(self, rows: Array, size: int) -> Array:
        """Return ``size`` + 1 values of each column, taken from the rows in this mask.

        A sparse matrix samples its stored entries. Its last value is 0 if the column has any 0.
        """

    @abstractmethod
    def without(self, values: Array) -> Storage:
        """Return a sparse matrix of the entries that differ from ``values[j]`` in each column j."""

    @abstractmethod
    def with_zeros_in(self, columns: Array) -> Storage:
        """A copy in which these columns are multiplied by 0, so a NaN in them still shows."""

    @abstractmethod
    def with_columns(self, columns: Array, values: Array) -> Storage:
        """A float64 copy in which these columns hold the columns of the dense array ``values``."""

    @abstractmethod
    def followed_by(self, blocks: Iterable[Array]) -> Storage:
        """A copy with these dense blocks of rows added at the end."""

    def sample_values(self, rows: Array, size: int) -> Array:
        """Sample each column as ``draw`` does, but also show the rare values.

        If one value fills nearly all of a column, a plain sample would hold little else. Such a
        column is sampled again from its other entries.
        """
        values = self.draw(rows, size)
        usual = np.partition(values, size // 2, axis=0)[size // 2]
        rare = np.flatnonzero((values != usual).sum(axis=0) < 4)
        if len(rare):
            values[:-2, rare] = (
                self.take_columns(rare).without(usual[rare]).draw(rows, size - 1)[:-1]
            )
            values[-2, rare] = usual[rare]
        return values

    @abstractmethod
    def row(self, n: int) -> tuple[Array, Array]:
        """The columns that row n stores, and its values there."""

    def some_scores(self, step: int, w: Array) -> Array:
        """X[::step] w, for a few rows."""
        return self.take_rows(slice(0, None, step)).to_array() @ w

    @abstractmethod
    def by_rows(self, order: Array, multiple: int) -> Iterator[tuple[Lines, Array | slice, Array]]:
        """Yield the rows in ``order`` for a kernel, in pieces that hold whole batches.

        A batch has ``multiple`` rows. Each piece is a matrix, the rows of X that it holds, and the
        order in which to visit its rows.
        """

    @abstractmethod
    def take_rows(self, rows: Array | slice) -> Storage: ...

    @abstractmethod
    def take_columns(self, columns: Array) -> Storage: ...

    @abstractmethod
    def contents(self) -> Iterator[Array]:
        """Arrays that determine the matrix, to hash."""
