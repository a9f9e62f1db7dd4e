"""The least-squares gradient in about twice float64's precision, for iterative refinement.

Near the minimum the gradient is a small difference of large terms. These functions keep the
rounding error of every product (Dekker, 1971) and sum (Rump, Ogita and Oishi, 2008), so a
number is a pair: its float64 value and the rounding error of that value.
"""

from collections.abc import Iterable

import numpy as np

from .._typing import Array


def _halves(a: Array) -> tuple[Array, Array]:
    """Split a into two numbers of 26 bits each, so that products of such halves are exact."""
    big = a * (2.0**27 + 1)
    high = big - (big - a)
    return high, a - high


def _product(a: Array, b: Array) -> tuple[Array, Array]:
    """Return a * b in float64, and the exact rounding error of that product."""
    value = a * b
    a1, a2 = _halves(a)
    b1, b2 = _halves(b)
    return value, ((a1 * b1 - value) + a1 * b2 + a2 * b1) + a2 * b2


def _sum(terms: Array, errors: Array, axis: int) -> tuple[Array, Array]:
    """Return the sum of ``terms + errors`` along an axis, and the rounding error of that sum."""
    # Adding and removing a large power of 2 rounds the terms to a grid on which they add exactly.
    largest = np.abs(terms).max(axis=axis, keepdims=True)
    grid = np.ldexp(1.0, np.frexp(largest * (terms.shape[axis] + 2))[1])
    coarse = (terms + grid) - grid
    exact, rest = coarse.sum(axis=axis), ((terms - coarse) + errors).sum(axis=axis)
    value = exact + rest
    return value, rest - (value - exact)


def least_squares_gradient(
    blocks: Iterable[tuple[slice, Array]], y: Array, weight: Array, theta: Array
) -> Array:
    """(X theta' - y)' diag(weight) X, for an X that comes as blocks of rows."""
    parts = [np.zeros((2, *theta.shape))]
    for part, A in blocks:
        s, sums = weight[part], np.empty((2, *theta.shape))
        for k, w in enumerate(theta):
            # The residual r = A w - y is the one product [A, y] [w, -1].
            table = np.column_stack([A, y[part, k]])
            r, r_error = _sum(*_product(table, np.append(w, -1.0)), axis=1)
            # The gradient is A' (s * r). The error terms are tiny, so float64 will do for them.
            weighted, error = _product(s, r)
            terms, errors = _product(A, weighted[:, None])
            sums[:, k] = _sum(terms, errors + A * (error + s * r_error)[:, None], axis=0)
        parts.append(sums)
    return _sum(np.concatenate(parts), np.zeros(1), axis=0)[0]
