"""Check a sparse matrix, given as ``(data, indices, indptr)``, without sorting it."""

from typing import Any

import numpy as np

from .jit import kernel
from .lines import entry, positions


@kernel
def has_duplicates(X: Any, n_columns: int) -> bool:
    """Whether a row stores a column twice. Sorting the rows to find out takes ten times longer."""
    last_row = np.full(n_columns, -1)
    for n in range(len(X[2]) - 1):
        for p in positions(X, n):
            j = entry(X, n, p)[0]
            if last_row[j] == n:
                return True
            last_row[j] = n
    return False
