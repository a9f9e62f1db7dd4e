"""Kernels that read a large matrix once. The arithmetic is float64, whatever X holds."""

from typing import Any

import numpy as np

from .._typing import Array


def power_sums(X: Array, anchor: Array, weight: Array) -> Array:
    """The weighted sums of X - anchor and of its square, by column."""
    first, second = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    _add_powers(X, anchor, weight, first, second)
    return np.stack((first, second))


def _add_powers(X: Array, anchor: Array, weight: Array, first: Array, second: Array) -> None:
    """Fill ``first`` and ``second``, which start as zeros, with the sums of ``power_sums``."""
    N = len(X)
    if X.shape[1] > 1 and X.strides[1] <= X.strides[0]:
        for n in range(0, N, 4):  # four rows share each update of the sums
            b, c, d = min(n + 1, N - 1), min(n + 2, N - 1), min(n + 3, N - 1)
            p, q, r, s = weight[n], weight[b] * (b > n), weight[c] * (c > b), weight[d] * (d > c)
            for j in range(X.shape[1]):
                w, x = X[n, j] - anchor[j], X[b, j] - anchor[j]
                y, z = X[c, j] - anchor[j], X[d, j] - anchor[j]
                first[j] += p * w + q * x + r * y + s * z
                second[j] += p * w**2 + q * x**2 + r * y**2 + s * z**2
    else:
        for j in range(X.shape[1]):
            one, two = 0.0, 0.0
            for n in range(X.shape[0]):
                x = X[n, j] - anchor[j]
                one += weight[n] * x
                two += weight[n] * x**2
            first[j], second[j] = one, two


def all_moments(X: Array, Y: Array, weight: Array) -> tuple[Array, Any]:
    """The mean and variance of each column of X and then of Y', as ``Dense.moments`` finds them.

    The second result is the total weight, the least positive and the greatest weight, and max |Y|.
    """
    (N, D), found = X.shape, np.zeros((3, X.shape[1] + len(Y)))
    first, second, anchor = found[0], found[1], found[2]
    total, lightest, heaviest, largest = 0.0, np.inf, 0, 0.0
    for n in range(N):
        total += weight[n]
        heaviest = n if weight[n] > weight[heaviest] else heaviest
        lightest = weight[n] if 0 < weight[n] < lightest else lightest
    for j in range(D):
        anchor[j] = X[heaviest, j]
    _add_powers(X, anchor, weight, first, second)
    for k in range(len(Y)):
        anchor[D + k] = Y[k, heaviest]
        for n in range(N):
            largest = abs(Y[k, n]) if abs(Y[k, n]) > largest else largest
    _add_powers(Y.T, anchor[D:], weight, first[D:], second[D:])
    # With d = x - anchor: mean = anchor + E[d], and variance = E[d^2] - E[d]^2.
    for j in range(len(first)):
        mean = first[j] / (total or 1.0)
        variance = second[j] / (total or 1.0) - mean**2
        first[j], second[j] = anchor[j] + mean, 0.0 if variance < 0 else variance
    return found, (total, lightest, weight[heaviest], largest)


def fill_scaled(X: Array, shift: Array, scale: Array, out: Array) -> None:
    """The first columns of ``out`` become (X - shift) * scale."""
    N, D = X.shape
    if out.flags.c_contiguous:
        for n in range(N):
            for j in range(D):
                out[n, j] = (X[n, j] - shift[j]) * scale[j]
        return
    # To write by columns, we take blocks of rows that fit in the cache, four columns at a time.
    size, one = 256 if X.flags.c_contiguous else N, np.uint64(1)
    in_fours = D - D % 4 if X.flags.c_contiguous else 0
    for start in range(0, N, size):
        first, last = np.uint64(start), np.uint64(min(start + size, N))
        for a in range(np.uint64(0), np.uint64(in_fours), np.uint64(4)):
            b, c, d = a + one, a + one + one, a + one + one + one
            p, q, r, s = shift[a], shift[b], shift[c], shift[d]
            P, Q, R, S = scale[a], scale[b], scale[c], scale[d]
            for n in range(first, last):
                out[n, a], out[n, b] = (X[n, a] - p) * P, (X[n, b] - q) * Q
                out[n, c], out[n, d] = (X[n, c] - r) * R, (X[n, d] - s) * S
        for j in range(in_fours, D):
            for n in range(first, last):
                out[n, j] = (X[n, j] - shift[j]) * scale[j]


def sums_along(X: Array, mean: Array, w: Array, weight: Array) -> Array:
    """With u = (X - mean) w, the weighted sums of u (X - mean), and then of u and of u^2."""
    N, D = X.shape
    sums, u = np.zeros(D + 2), np.empty(256)
    if X.strides[1] <= X.strides[0]:
        for n in range(N):
            score = 0.0
            for j in range(D):
                score += (X[n, j] - mean[j]) * w[j]
            weighted_score = weight[n] * score
            for j in range(D):
                sums[j] += weighted_score * (X[n, j] - mean[j])
            sums[D] += weighted_score
            sums[D + 1] += weighted_score * score
        return sums
    # X is stored by columns. We read it twice, in blocks of rows that fit in the cache.
    for start in range(0, N, len(u)):
        first, count = np.uint64(start), np.uint64(min(len(u), N - start))
        u[:] = 0.0
        for j in range(D):
            for r in range(count):
                u[r] += (X[first + r, j] - mean[j]) * w[j]
        for r in range(count):
            sums[D + 1] += weight[first + r] * u[r] * u[r]
            u[r] *= weight[first + r]
            sums[D] += u[r]
        for j in range(D):
            total = 0.0
            for r in range(count):
                total += u[r] * (X[first + r, j] - mean[j])
            sums[j] += total
    return sums


def add_row_products(X: Any, d: Array, G: Array) -> None:
    """G = X' diag(d) X, for sparse rows and a G of zeros. Each pair of entries is visited once."""
    values, columns, starts = X
    for n in range(len(d)):
        for p in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
            row, x = G[np.uint64(columns[p])], d[n] * values[p]
            for q in range(np.uint64(starts[n]), p):
                row[np.uint64(columns[q])] += x * values[q]
            row[np.uint64(columns[p])] += x * values[p]
    # Each pair was added on only one side of the diagonal, so add the two sides together.
    for i in range(len(G)):
        for j in range(i):
            G[i, j] = G[j, i] = G[i, j] + G[j, i]
