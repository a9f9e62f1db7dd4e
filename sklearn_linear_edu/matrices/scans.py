"""Kernels that read a large matrix once. The arithmetic is float64, whatever X holds."""

import numpy as np

from .._typing import Array


def power_sums(X: Array, anchor: Array, weight: Array) -> Array:
    """The weighted sums of X - anchor and of its square, by column."""
    first, second = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    if X.flags.c_contiguous:
        for n in range(X.shape[0]):
            s = weight[n]
            for j in range(X.shape[1]):
                x = X[n, j] - anchor[j]
                first[j] += s * x
                second[j] += s * x * x
    else:
        for j in range(X.shape[1]):
            one, two = 0.0, 0.0
            for n in range(X.shape[0]):
                x = X[n, j] - anchor[j]
                one += weight[n] * x
                two += weight[n] * x * x
            first[j], second[j] = one, two
    return np.stack((first, second))


def has_duplicates(indices: Array, starts: Array, n_columns: int) -> bool:
    """Whether a sparse row stores a column twice. Sorting to find out takes ten times longer."""
    last_row = np.full(n_columns, -1)
    for n in range(len(starts) - 1):
        for p in range(starts[n], starts[n + 1]):
            if last_row[indices[p]] == n:
                return True
            last_row[indices[p]] = n
    return False
