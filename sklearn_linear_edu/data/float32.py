"""A copy of a design in float32, whose products take half the time. They may steer, not judge."""

import numpy as np

from .._typing import Array
from .dense import Dense
from .matrix import Matrix


class Float32Copy(Dense):
    """Its entries are about 1 in size, so that float32 holds their squares."""

    @classmethod
    def of(cls, A: Matrix) -> "Float32Copy":
        return cls(A.written_out(np.float32))

    def times(self, W: Array) -> Array:
        return (W @ self.array.T).T

    def transposed_times(self, R: Array) -> Array:
        return R.T @ self.array

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        if self.n_stored <= 2**15:  # BLAS is quicker on a plain small product than on a triangle
            return ((self.array.T * d.astype(np.float32)) @ self.array).astype(np.float64)
        norm = d.max(initial=0.0) or 1.0
        root, G = np.sqrt((d / norm).astype(np.float32))[:, None], np.zeros(1)
        for rows in self.slices(min_rows=4 * self.shape[1]):
            B = self.array[rows] * root[rows]
            G = G + B.T @ B
        return norm * G

    def take_rows(self, rows: Array | slice) -> "Float32Copy":
        return Float32Copy(self.array[rows])

    def take_columns(self, columns: Array) -> "Float32Copy":
        return self if len(columns) == self.shape[1] else Float32Copy(self.array[:, columns])

    def to_array(self) -> Array:
        return self.array
