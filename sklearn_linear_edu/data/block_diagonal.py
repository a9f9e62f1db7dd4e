"""A block-diagonal matrix, which lets several outputs be solved as one without copying X."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from .._typing import Array
from .matrix import Matrix


class BlockDiagonal(Matrix):
    """diag(A_1, ..., A_K). Each block has its own rows and columns, and all else is 0."""

    def __init__(self, parts: list[Matrix]) -> None:
        self.parts = parts
        #: The rows and the columns of the whole that belong to each block.
        self.rows, self.columns = (_slices([A.shape[axis] for A in parts]) for axis in (0, 1))
        self.shape = self.rows[-1].stop, self.columns[-1].stop

    @property
    def n_stored(self) -> int:
        return sum(A.n_stored for A in self.parts)

    def _blocks_with(self, places: list[slice]) -> Iterator[tuple[Matrix, slice]]:
        return zip(self.parts, places, strict=True)

    def times(self, W: Array) -> Array:
        return np.vstack([A.times(W[:, own]) for A, own in self._blocks_with(self.columns)])

    def transposed_times(self, R: Array) -> Array:
        return np.hstack([A.transposed_times(R[own]) for A, own in self._blocks_with(self.rows)])

    def squares_transposed_times(self, R: Array) -> Array:
        return np.hstack(
            [A.squares_transposed_times(R[own]) for A, own in self._blocks_with(self.rows)]
        )

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        return block_diag(*(A.gram(d[own]) for A, own in self._blocks_with(self.rows)))

    def row_gram(self, d: Array) -> Array:
        return block_diag(*(A.row_gram(d[own]) for A, own in self._blocks_with(self.columns)))

    def take_rows(self, rows: Array | slice) -> BlockDiagonal:
        """The rows with these increasing indices."""
        rows = np.arange(self.shape[0])[rows]
        return BlockDiagonal(
            [A.take_rows(_within(own, rows)) for A, own in self._blocks_with(self.rows)]
        )

    def take_columns(self, columns: Array) -> BlockDiagonal:
        pairs = self._blocks_with(self.columns)
        return BlockDiagonal([A.take_columns(_within(own, columns)) for A, own in pairs])

    def to_array(self) -> Array:
        return block_diag(*(A.to_array() for A in self.parts))


def block_diagonal(parts: list[Matrix]) -> Matrix:
    """Return the matrix with these blocks. A single block is that matrix already."""
    return parts[0] if len(parts) == 1 else BlockDiagonal(parts)


def diagonal_blocks(A: Matrix) -> list[Matrix]:
    """Undo ``block_diagonal``."""
    return A.parts if isinstance(A, BlockDiagonal) else [A]


def _slices(sizes: list[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(np.cumsum([0, *sizes]).tolist())]


def _within(part: slice, indices: Array) -> Array:
    """Return the indices that lie in this part, counted from its start."""
    return indices[(part.start <= indices) & (indices < part.stop)] - part.start
