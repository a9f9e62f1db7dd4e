"""Passes over a large dense matrix that read each entry from memory once.

Such a pass waits on memory, so doing two things in it halves the time. The arithmetic is
float64, whatever X holds.
"""

import math

import numpy as np

from .._typing import Array
from .jit import kernel
from .lines import prefetch


@kernel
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


@kernel
def scores_and_gradient(
    X: Array, shift: Array, y: Array, weight: Array, w: Array, logistic: bool, z: Array
) -> Array:
    """Fill z = A w, and return A' (weight * (p - y)), for A = [X - shift, 1] and one output."""
    N, D = X.shape
    g = np.zeros(D + 1)
    ahead = max(1, 512 // D)
    for n in range(N):
        for j in range(0, D, 8):
            prefetch(X, min(n + ahead, N - 1) * D + j)
        score = w[D]
        for j in range(D):
            score += (X[n, j] - shift[j]) * w[j]
        z[n] = score
        sign = 1 - 2 * y[n]
        r = weight[n] * (sign / (1 + math.exp(-sign * score)) if logistic else score - y[n])
        for j in range(D):
            g[j] += r * (X[n, j] - shift[j])
        g[D] += r
    return g
