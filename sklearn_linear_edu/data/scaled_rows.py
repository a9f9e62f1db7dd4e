"""A matrix with a factor on each row, without a copy."""

from typing import Any

from .._typing import Array
from .matrix import Matrix, read_only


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

    def take_rows(self, rows: Array | slice) -> "ScaledRows":
        return ScaledRows(self.A.take_rows(rows), self.factor[rows])

    def take_columns(self, columns: Array) -> "ScaledRows":
        return ScaledRows(self.A.take_columns(columns), self.factor)

    def to_array(self) -> Array:
        return self.factor[:, None] * self.A.to_array()

    def by_columns(self, columns: Array, dtype: Any) -> tuple[Any, Array, Array]:
        stored, places, offset = self.A.by_columns(columns, dtype)
        if not isinstance(stored, tuple):
            return super().by_columns(columns, dtype)
        data, rows, starts = stored
        return (read_only(data * self.factor[rows]), rows, starts), places, offset
