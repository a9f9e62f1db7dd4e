"""A float32 copy of a design matrix, whose products take half the time.

They are accurate enough to find a search direction, but not to test for convergence.
"""

import numpy as np

from .._typing import Array
from .dense import SMALL_GRAM, Dense
from .matrix import Matrix


class Float32Copy(Dense):
    """The entries must be standardised to about 1, so that their squares fit in float32."""

    @classmethod
    def of(cls, A: Matrix) -> "Float32Copy":
        return cls(A.to_new_array(np.float32))

    def times(self, W: Array) -> Array:
        return (W @ self.array.T).T

    def transposed_times(self, R: Array) -> Array:
        return R.T @ self.array

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        if self.n_stored <= SMALL_GRAM:
            return ((self.array.T * d.astype(np.float32)) @ self.array).astype(np.float64)
        # X' diag(d) X = norm B'B with B = diag(sqrt(d / norm)) X. Dividing by norm avoids
        # underflow.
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
