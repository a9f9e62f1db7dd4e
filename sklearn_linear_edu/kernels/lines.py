"""A matrix laid out to be read one line at a time. A line is a row or a column.

Dense lines are the rows of a C-ordered float64 array. Sparse lines are a ``SparseLines``.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from .._typing import Array

#: The kernels hold a position within a line as a 32-bit integer.
LONGEST_LINE = 2**31 - 1


class SparseLines:
    """The three arrays of SciPy's CSR or CSC format, checked so that a kernel can trust them.

    Line i has the entries ``values[starts[i]:starts[i + 1]]``. The same slice of ``indices`` holds
    their positions, each of which is below ``length``.
    """

    def __init__(self, values: Array, indices: Array, starts: Array, length: int) -> None:
        check_structure(len(values), indices, starts, length)
        if length > LONGEST_LINE:
            raise ValueError(f"A sparse X can have at most {LONGEST_LINE:,} rows or columns.")
        self.values = np.ascontiguousarray(values[: starts[-1]], np.float64)
        self.indices = np.ascontiguousarray(indices[: starts[-1]], np.int32)
        self.starts, self.length = np.ascontiguousarray(starts, np.int64), length

    @classmethod
    def of(cls, X: Any) -> SparseLines:
        """Return the rows of a CSR array, or the columns of a CSC array."""
        return cls(X.data, X.indices, X.indptr, X.shape[1 if X.format == "csr" else 0])

    def as_csr(self) -> Any:
        """Return a SciPy array with these lines as its rows. It shares their memory."""
        # SciPy would copy the indices unless the starts have the same dtype.
        starts = self.starts.astype(np.int32) if len(self.values) <= LONGEST_LINE else self.starts
        return sp.csr_array((self.values, self.indices, starts), (len(starts) - 1, self.length))


Lines = Array | SparseLines


class Line(NamedTuple):
    """The stored entries of one line, and where they are."""

    positions: Array | slice
    values: Array


def line(lines: Lines, i: int) -> Line:
    if not isinstance(lines, SparseLines):
        return Line(slice(None), lines[i])
    stored = slice(lines.starts[i], lines.starts[i + 1])
    return Line(lines.indices[stored], lines.values[stored])


def count_stored(lines: Lines, chosen: Array) -> Array:
    """Return the number of entries that each of the chosen lines stores."""
    if isinstance(lines, SparseLines):
        return lines.starts[chosen + 1] - lines.starts[chosen]
    return np.full(len(chosen), lines.shape[1])


def squared_lengths(lines: Lines) -> Array:
    """Return the sum of the squares in each line."""
    return row_norms(lines.as_csr() if isinstance(lines, SparseLines) else lines, squared=True)


def check_structure(n_values: int, indices: Array, starts: Array, length: int) -> None:
    """Raise ``ValueError`` if compiled code would read outside these CSR or CSC arrays.

    SciPy does not check that when a matrix is built from its arrays, or when they are changed.
    """
    ends_within = len(starts) and starts[0] == 0 and starts[-1] <= min(n_values, len(indices))
    if not ends_within or np.count_nonzero(starts[1:] < starts[:-1]):
        raise ValueError(
            "The sparse matrix is damaged: its indptr must start at 0, never fall, and end within "
            "its data and its indices."
        )
    used = indices[: starts[-1]]
    if len(used) and not 0 <= used.min() <= used.max() < length:
        raise ValueError(
            f"The sparse matrix is damaged: its indices run from {used.min()} to {used.max()}, but "
            f"its shape allows only 0 to {length - 1}. Build it again with the right shape."
        )
