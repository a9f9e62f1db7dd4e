"""What the math may ask of an N x D matrix X, however it is stored."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._typing import Array

BLOCK = 2**18  # entries in a block of rows: 2 MB, which stays in the processor's cache


class Matrix(ABC):
    """A read-only matrix. Weights come and go as K x D, like ``coef_``; results are float64."""

    shape: tuple[int, int]

    @property
    @abstractmethod
    def n_stored(self) -> int:
        """The number of entries that a pass reads."""

    @abstractmethod
    def times(self, W: Array) -> Array:
        """X W', N x K."""

    @abstractmethod
    def transposed_times(self, R: Array) -> Array:
        """R' X, K x D."""

    @abstractmethod
    def gram(self, d: Array, rough: bool = False) -> Array:
        """X' diag(d) X, for d >= 0. If ``rough``, float32 accuracy will do."""

    @abstractmethod
    def take_rows(self, rows: Array | slice) -> "Matrix": ...

    @abstractmethod
    def take_columns(self, columns: Array) -> "Matrix":
        """The columns with these increasing indices."""

    @abstractmethod
    def to_array(self) -> Array:
        """The entries as a dense float64 array, not to be written to. For small pieces only."""

    def slices(self, min_rows: int = 1) -> Iterator[slice]:
        """Consecutive blocks of rows, each small enough to copy."""
        N, D = self.shape
        size = max(BLOCK // max(D, 1), min_rows)
        return (slice(start, start + size) for start in range(0, N, size))

    def blocks(self, min_rows: int = 1) -> Iterator[tuple[slice, Array]]:
        return ((rows, self.take_rows(rows).to_array()) for rows in self.slices(min_rows))

    def bordered_gram(self, d: Array, Y: Array) -> Array:
        """[X, Y]' diag(d) [X, Y], for a few extra columns Y."""
        weighted = d[:, None] * Y
        cross = self.transposed_times(weighted)
        return np.block([[self.gram(d), cross.T], [cross, np.einsum("nk,nl", weighted, Y)]])

    def squares_transposed_times(self, R: Array) -> Array:
        """R' (X * X), K x D."""
        zero = np.zeros((R.shape[1], self.shape[1]))
        return sum((R[rows].T @ block**2 for rows, block in self.blocks()), zero)

    def by_columns(self, dtype: Any) -> tuple[Any, Array]:
        """The columns as a kernel reads them, and a constant still to subtract from each.

        Dense ones are copied, in this dtype.
        """
        columns = np.empty(self.shape[::-1], dtype)
        for rows, block in self.blocks():
            columns[:, rows] = block.T
        return columns, np.zeros(self.shape[1])


class Storage(Matrix):
    """A matrix that holds its entries, as the user gave them."""

    dtype: np.dtype[Any]

    @abstractmethod
    def moments(self, weight: Array) -> tuple[Array, Array]:
        """Each column's mean and variance, under weights that sum to 1.

        A constant column gets exactly its value and 0. NaN or infinity in X shows in the result.
        """

    @abstractmethod
    def centered(self, mean: Array, variance: Array) -> tuple["Storage", Array]:
        """X - mean, as a matrix and an offset still to subtract from it.

        Subtracting after a product, X w - mean w, is free. But it cancels digits if a mean dwarfs
        its column's spread, as a timestamp's does, so such means are subtracted first.
        """

    @abstractmethod
    def squared_row_norms(self) -> Array:
        """|x_n|^2 for each row."""

    @abstractmethod
    def count_nonzero(self, rows: Array) -> Array:
        """For each column, how many of the rows in this mask are not zero."""

    @abstractmethod
    def draw(self, rows: Array, size: int) -> Array:
        """``size`` values of each column, from the rows in this mask, and a row for a sparse 0."""

    @abstractmethod
    def without(self, values: Array) -> "Storage":
        """A sparse matrix of the entries that differ from their column's value."""

    def sample_values(self, rows: Array, size: int) -> Array:
        """``draw``. Where one value fills nearly all of a column, it still shows the others."""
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

    @abstractmethod
    def by_rows(self, order: Array, multiple: int) -> Iterator[tuple[Any, Array | slice, Array]]:
        """The rows in ``order``, for a kernel, in pieces of whole ``multiple``-row batches.

        Each piece is: a matrix, the rows of X that it holds, and the order to visit them in.
        """

    @abstractmethod
    def take_rows(self, rows: Array | slice) -> "Storage": ...

    @abstractmethod
    def take_columns(self, columns: Array) -> "Storage": ...

    @abstractmethod
    def contents(self) -> Iterator[Array]:
        """Arrays that determine the matrix, to hash."""


def read_only(array: Array) -> Array:
    """A view that cannot be written to: kernels then compile once for memory maps and arrays."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
