"""Arrays laid out for the instructions in ``vectors.py``."""

from typing import Any

import numpy as np

from .._typing import Array


def aligned_zeros(n_rows: int, width: int, dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line."""
    buffer = np.zeros(n_rows * width + 16, dtype)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + n_rows * width].reshape(n_rows, width)


def padded(W: Array, dtype: Any = np.float64) -> Array:
    """A copy with zeros for further columns, in few widths, since each compiles anew."""
    K = W.shape[1]
    copy = aligned_zeros(len(W), 1 if K == 1 else 4 if K <= 4 else -(-K // 8) * 8, dtype)
    copy[:, :K] = W
    return copy
