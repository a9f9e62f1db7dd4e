"""A float32 copy of a design matrix, whose products take half the time.

They are accurate enough to find a search direction, but not to test for convergence.
"""

import numpy as np

from .._typing import Array
from .dense import SMALL_GRAM, Dense
from .matrix import Matrix

#: Up to this many columns, general products of small blocks were measured to be up to twice as fast
#: as symmetric ones, because BLAS multiplies a small block without copying it first.
FEW_COLUMNS = 30


class Float32Copy(Dense):
    """The entries must be standardised to about 1, so that their squares fit in float32."""

    @classmethod
    def of(cls, A: Matrix) -> Float32Copy:
        return cls(A.to_new_array(np.float32))

    def times(self, W: Array) -> Array:
        return (W @ self.array.T).T

    def transposed_times(self, R: Array) -> Array:
        return R.T @ self.array

    def gram(self, d: Array, in_float32: bool = False) -> Array:
        """Return X' diag(d) X, as a sum over blocks of rows."""
        (N, D), norm = self.shape, d.max(initial=0.0) or 1.0
        d, G = (d / norm).astype(np.float32), np.zeros((D, D))  # dividing avoids underflow
        if D <= FEW_COLUMNS or N * D <= SMALL_GRAM:
            size = SMALL_GRAM // max(D, 1)
            for start in range(0, N, size):
                B = self.array[start : start + size]
                G += (B.T * d[start : start + size]) @ B
        else:
            # With B = diag(sqrt(d)) X, the product is B'B, of which BLAS computes only one half.
            root = np.sqrt(d)[:, None]
            for rows in self.slices(min_rows=4 * D):
                B = self.array[rows] * root[rows]
                G += B.T @ B
        return norm * G

    def take_rows(self, rows: Array | slice) -> Float32Copy:
        return Float32Copy(self.array[rows])

    def take_columns(self, columns: Array) -> Float32Copy:
        return self if len(columns) == self.shape[1] else Float32Copy(self.array[:, columns])

    def to_array(self) -> Array:
        return self.array
