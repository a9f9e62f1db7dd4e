"""A matrix with a factor on each row, without a copy."""

from .._typing import Array
from ..kernels.lines import Lines, SparseLines
from .matrix import Matrix


class ScaledRows(Matrix):
    """The matrix diag(factor) A, whose row n is that of A times ``factor[n]``."""

    def __init__(self, A: Matrix, factor: Array) -> None:
        self.A, self.factor, self.shape = A, factor, A.shape

    @property
    def n_stored(self) -> int:
        return self.A.n_stored

    def times(self, W: Array) -> Array:
        return self.factor[:, None] * self.A.times(W)

    def transposed_times(self, R: Array) -> Array:
        return self.A.transposed_times(self.factor[:, None] * R)

    def squares_transposed_times(self, R: Array) -> Array:
        return self.A.squares_transposed_times(self.factor[:, None] ** 2 * R)

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        return self.A.gram(self.factor**2 * d)

    def take_rows(self, rows: Array | slice) -> ScaledRows:
        return ScaledRows(self.A.take_rows(rows), self.factor[rows])

    def take_columns(self, columns: Array) -> ScaledRows:
        return ScaledRows(self.A.take_columns(columns), self.factor)

    def to_array(self) -> Array:
        return self.factor[:, None] * self.A.to_array()

    def by_columns(self, columns: Array) -> tuple[Lines, Array, Array]:
        lines, places, offset = self.A.by_columns(columns)
        if not isinstance(lines, SparseLines):
            return lines * self.factor, places, offset
        values = lines.values * self.factor[lines.indices]
        return SparseLines(values, lines.indices, lines.starts, lines.length), places, offset
